// What every page does: read its form, ask the server, and show progress and refusals.

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

let current = null; // A newer request replaces this one, which also stops its work on the server.

export function cancel() {
  current?.abort();
}

export function refuse(message) {
  one("#refusal").textContent = message;
  one("#refusal").hidden = !message;
  if (message) one("#refusal").scrollIntoView({ block: "nearest" });
}

/** The server's reply, or null if it refused or the request was cancelled. */
export async function ask(work, choices, file = "") {
  cancel();
  const request = (current = new AbortController());
  one("main").ariaBusy = "true";
  try {
    const body = new Blob([JSON.stringify(choices), "\n", file]);
    const response = await fetch(`/api/${work}`, { method: "POST", body, signal: request.signal });
    const end = await follow(response);
    request.signal.throwIfAborted();
    refuse(end.refusal ?? "");
    return end.reply ?? null;
  } catch {
    const more = file ? " If the file has changed since you chose it, choose it again." : "";
    if (!request.signal.aborted) refuse(`The request failed. Check that the app is still running.${more}`);
    return null;
  } finally {
    if (current === request) {
      one("#working").hidden = true;
      one("main").ariaBusy = "false";
    }
  }
}

/** Show each line of progress, and return the line that ends the stream. */
async function follow(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, end, pulses] = ["", null, 0];
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const message of lines.map((line) => JSON.parse(line))) {
      if (!("progress" in message)) end = message;
      else if (++pulses > 2) showProgress(message.progress); // Quick work needs no bar.
    }
  }
  return end;
}

function showProgress(share) {
  one("#working").hidden = false;
  if (share) one("progress").value = share;
  else one("progress").removeAttribute("value");
}

/** Show the controls that apply, and return their values. */
export function choicesOf(form) {
  const holds = (condition) => {
    const [, name, not, values] = condition.match(/(\w+)(!?)=(.*)/);
    return values.split(",").includes(form.elements[name].value) !== Boolean(not);
  };
  for (const part of all("[data-when]", form)) part.hidden = !part.dataset.when.split(" ").every(holds);
  const applies = ([name]) => !one(`[name="${name}"]`, form).closest("[data-when][hidden]");
  return Object.fromEntries([...new FormData(form)].filter(applies));
}

export function fillText(texts) {
  for (const place of all("[data-text]")) {
    const text = texts[place.dataset.text];
    if (text !== undefined && text !== place.textContent) place.textContent = text;
  }
}

one("#working button").addEventListener("click", cancel);
addEventListener("keydown", (event) => event.key === "Escape" && cancel());
