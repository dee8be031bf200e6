// What every page does: read its form, ask the server, and show progress and refusals.

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
export const STOPPED = `The app has stopped. Your work is kept: run “howsure app --port ${location.port || 80}”, then try again.`;

let current = null; // A newer request replaces this one, which also stops its work on the server.

export function cancel() {
  current?.abort();
}

export function refuse(message) {
  one("#refusal").textContent = message;
  one("#refusal").hidden = !message;
  if (message) one("#refusal").scrollIntoView({ block: "nearest" });
}

/** The server's reply, or null if it refused or the request was cancelled. `keep` gets it first. */
export async function ask(work, choices, file = "", keep = null) {
  cancel();
  const request = (current = new AbortController());
  one("main").ariaBusy = "true";
  try {
    const body = new Blob([JSON.stringify(choices), "\n", file]);
    const response = await fetch(`/api/${work}`, { method: "POST", body, signal: request.signal });
    const end = await follow(response);
    if (end.reply) await keep?.(end.reply);
    request.signal.throwIfAborted();
    refuse(end.refusal ?? "");
    return end.reply ?? null;
  } catch {
    if (!request.signal.aborted) refuse(STOPPED);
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

const applies = (form, name) => !one(`[name="${name}"]`, form).closest("[data-when][hidden]");

/** A control's value, which is empty if it does not apply. */
export const valueOf = (form, name) => (applies(form, name) ? form.elements[name].value : "");

/** Whether a condition such as "question=test group!= | layout=rows,pairs" holds. */
export function holds(form, condition) {
  const test = (part) => {
    const [, name, not, values] = part.match(/(\w+)(!?)=(.*)/);
    return values.split(",").includes(valueOf(form, name)) !== Boolean(not);
  };
  return condition.split(" | ").some((option) => option.split(" ").every(test));
}

/** Show the controls that apply, and return their values. */
export function choicesOf(form) {
  for (const part of all("[data-when]", form)) part.hidden = !holds(form, part.dataset.when);
  return Object.fromEntries([...new FormData(form)].filter(([name]) => applies(form, name)));
}

/** Put kept choices back. One that a menu no longer has is passed over. */
export function fillForm(form, choices) {
  for (const [name, value] of Object.entries(choices)) {
    const control = form.elements[name];
    if (control?.type === "checkbox") control.checked = Boolean(value);
    else if (control && control.value !== value && (!control.options || [...control.options].some((each) => each.value === value))) control.value = value;
  }
}

/** Scroll to `node`, unless it starts in the upper part of the window. */
export function reveal(node) {
  const { top } = node.getBoundingClientRect();
  if (top < 0 || top > 0.6 * innerHeight) node.scrollIntoView();
}

export function fillText(texts) {
  for (const place of all("[data-text]")) {
    const text = texts[place.dataset.text];
    if (text !== undefined && text !== place.textContent) place.textContent = text;
  }
}

one("#working button").addEventListener("click", cancel);
addEventListener("keydown", (event) => event.key === "Escape" && cancel());
