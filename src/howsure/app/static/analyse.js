// The browser holds the table, and sends it with each request: the server keeps nothing.

import { offerColumns, offerLabels } from "./menus.js";
import { all, ask, cancel, choicesOf, fillText, one, refuse } from "./page.js";

const [form, reading] = [one("#choices"), one("#reading")];
let [file, columns, rereading] = [null, [], null];

const readingChoices = () => ({ name: file.name, ...choicesOf(reading) });

async function open(chosen, { firstQuestion, onDisk } = {}) {
  cancel();
  [file, columns] = [null, []];
  for (const each of [form, reading]) each.reset();
  offerColumns(form, []);
  for (const details of all("details")) details.open = false;
  showBench(true);
  fillText({ name: chosen.name, size: "" });
  one("#columns").replaceChildren();
  const { mostBytes, tooLarge } = one("main").dataset;
  showAnswer(false);
  if (chosen.size > Number(mostBytes)) return refuse(tooLarge);
  file = chosen;
  one("#data").hidden = Boolean(onDisk);
  link(one("#data"), "href", file).download = file.name;
  if (!(await (rereading = read()))) return;
  one("#how-read").open ||= !firstQuestion;
  if (!firstQuestion) return;
  for (const [name, value] of Object.entries(firstQuestion)) form.elements[name].value = value;
  one("#design").open = all("#design select").some((menu) => menu.value);
  update();
  await answer();
}

async function read() {
  if (!file) return false;
  const reply = await ask("read", readingChoices(), file);
  one("#columns").innerHTML = reply?.html ?? ""; // The server's templates escape every value.
  fillText({ size: reply?.size ?? "" });
  for (const id of ["#how-read", "#reread"]) one(id).open ||= reply?.doubtful ?? true;
  if (reply) offerColumns(form, (columns = reply.columns));
  update();
  showAnswer(false);
  one("#empty").hidden = !reply;
  return Boolean(reply);
}

function update() {
  offerLabels(form, columns);
  choicesOf(form);
}

async function answer() {
  await rereading; // Asking now would cancel it.
  if (!file) return;
  const asked = choicesOf(form);
  one("#answer").classList.add("stale");
  const reply = await ask("analyse", { ...readingChoices(), ...asked }, file);
  if (!reply) return one("#refusal").hidden || showAnswer(false);
  showSummary(reply);
  link(one("#chart"), "src", new Blob([reply.chart], { type: "image/svg+xml" }));
  link(one("#report"), "href", new Blob([reply.report], { type: "text/html" }));
  fillText({ ...reply.text, reading: reply.reading.join(" ") });
  one("#meaning").replaceChildren(...reply.meaning.map((textContent) => element("p", { textContent })));
  showAnswer(true);
  one("#answer").classList.toggle("stale", JSON.stringify(asked) !== JSON.stringify(choicesOf(form)));
  if (one("#outcome").getBoundingClientRect().top > 0.6 * innerHeight) one("#outcome").scrollIntoView();
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** Doubts about the file go under the sentence, as they may make it wrong. */
function showSummary({ html, doubts }) {
  const chart = one("#chart");
  one("#summary").innerHTML = html; // The library's templates escape every value.
  one("#summary table").before(chart);
  for (const wide of [chart, ...all("#summary table")]) {
    const frame = element("div", { className: "scroll", tabIndex: 0 });
    wide.replaceWith(frame);
    frame.append(wide);
  }
  const warnings = doubts.map((textContent) => element("p", { className: "warning", textContent }));
  one("#summary strong").parentNode.after(...warnings);
}

function link(node, property, blob) {
  URL.revokeObjectURL(node[property]);
  return Object.assign(node, { [property]: URL.createObjectURL(blob) });
}

function showAnswer(shown) {
  one("#answer").hidden = !shown;
  one("#empty").hidden = true;
}

function showBench(shown) {
  refuse("");
  one("#bench").hidden = !shown;
  one("#welcome").hidden = shown;
  one(shown ? "#bench h1" : "#choose").focus();
}

one("#choose").addEventListener("click", () => one("#file").click());
one("#file").addEventListener("change", ({ target }) => {
  if (target.files.length) open(target.files[0], { onDisk: true });
  target.value = ""; // So that the same file can be chosen again once it is mended.
});
one("#paste").addEventListener("click", () => open(new File([one("#pasted").value], "pasted.csv")));
for (const button of all(".examples button")) {
  button.addEventListener("click", async () => {
    const { file: name, choices } = button.dataset;
    const content = await (await fetch(`/examples/${name}`)).blob();
    open(new File([content], name), { firstQuestion: JSON.parse(choices) });
  });
}
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", kind === "dragover");
    if (kind === "drop") open(event.dataTransfer.files[0], { onDisk: true });
  });
}
one("#another").addEventListener("click", () => {
  cancel();
  showBench(false);
});

reading.addEventListener("change", () => (rereading = read()));
form.addEventListener("change", update);
form.addEventListener("input", () => one("#answer").classList.add("stale"));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  answer();
});
for (const button of all("[data-copy]")) {
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(one(`[data-text=${button.dataset.copy}]`).textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}
