// The browser holds the table, and sends it with each request: the server keeps nothing.

import { fitTables, hideAnswer, markOutdated, showAnswer } from "./answer.js";
import { forget, forgetTables, keep, keepLarge, recall, recallLarge } from "./kept.js";
import { changeOf, offerParts, updateMenus } from "./menus.js";
import { all, ask, cancel, choicesOf, fillForm, fillText, one, refuse, reveal, STOPPED } from "./page.js";

const [form, parts, reading] = ["#choices", "#parts", "#reading"].map((id) => one(id));
// All that a reload needs, but for the file and the answer: its id, name, settings and choices.
let work = null;
let [file, table, rereading, answered] = [null, null, null, null];

const readingChoices = () => Object.fromEntries(Object.entries({ name: work.name, ...work.reading }).filter(([, value]) => value));
const question = () => ({ ...readingChoices(), ...choicesOf(form) });

function begin(next) {
  cancel();
  [work, file, table, answered] = [next, null, null, null];
  for (const each of [form, reading]) each.reset();
  offerParts(parts, { sheets: [], tables: [] }, {});
  for (const details of all("details")) details.open = false;
  form.hidden = one("#empty").hidden = true;
  one("#columns").replaceChildren();
  fillText({ name: work.name, size: "" });
  hideAnswer();
  showBench(true);
  one("main").ariaBusy = "true";
}

function fail(message) {
  refuse(message);
  one("main").ariaBusy = "false";
}

async function open(source, { example, onDisk = false } = {}) {
  const opened = { id: crypto.randomUUID(), name: source.name, onDisk, reading: {}, chosen: example ?? {} };
  begin(opened);
  const { mostBytes, tooLarge } = one("main").dataset;
  if (source.size > Number(mostBytes)) return fail(tooLarge);
  // A copy, as the browser refuses a file that has changed on disk since it was chosen.
  const bytes = await source.arrayBuffer().catch(() => null);
  if (!bytes) return fail(`${source.name} cannot be opened. Choose a file, not a folder.`);
  const isKept = await keepLarge(opened.id, "file", bytes);
  if (work !== opened) return;
  one("#unkept").hidden = isKept;
  file = new File([bytes], source.name);
  keep("analyse", work);
  if (!(await (rereading = read()))) return;
  one("#how-read").open ||= !example;
  unfoldChosen();
  if (example) await answer();
}

async function restore() {
  const kept = recall("analyse");
  const [bytes, found] = await Promise.all(["file", "answer"].map((part) => kept && recallLarge(kept.id, part)));
  const last = found && JSON.parse(await found.text());
  if (work) return;
  if (!bytes) return showBench(false);
  begin(kept);
  keep("analyse", work);
  file = new File([bytes], work.name);
  if (!(await (rereading = read()))) return;
  unfoldChosen();
  if (last) show(last);
}

async function read() {
  if (!file) return false;
  const reply = await ask("read", readingChoices(), file);
  if (!reply && one("#refusal").textContent === STOPPED && table) return false;
  if (reply?.problem) refuse(reply.problem);
  table = reply?.problem ? null : reply;
  offerParts(parts, reply?.parts, work.reading);
  one("#columns").innerHTML = table?.html ?? ""; // The server's templates escape every value.
  fillText({ size: table?.size ?? "" });
  fillForm(reading, work.reading);
  for (const id of ["#how-read", "#reread"]) one(id).open ||= table?.doubtful ?? true;
  form.hidden = !table;
  one("#empty").hidden = !table || Boolean(answered);
  fitTables();
  update();
  return Boolean(table);
}

function update() {
  if (table) updateMenus(form, table, work.chosen);
  markOutdated(!table || JSON.stringify(answered) !== JSON.stringify(question()));
}

/** So that no choice acts unseen. */
function unfoldChosen() {
  for (const section of all("details", form)) section.open = all("[name]", section).some(({ name }) => work.chosen[name]);
}

async function answer() {
  await rereading; // Asking now would cancel it.
  if (!table) return;
  const [{ id }, asked] = [work, question()];
  const reply = await ask("analyse", asked, file, (reply) => keepLarge(id, "answer", JSON.stringify({ asked, reply })));
  if (reply) show({ asked, reply });
  else if (one("#refusal").hidden) return; // It was cancelled.
  else if (one("#refusal").textContent !== STOPPED) hideAnswer();
  one("#empty").hidden = true;
  reveal(one("#outcome"));
}

function show({ asked, reply }) {
  answered = asked;
  one("#empty").hidden = true;
  showAnswer(reply, work.onDisk ? null : file);
  update();
}

function showBench(shown) {
  refuse("");
  one("#bench").hidden = !shown;
  one("#welcome").hidden = shown;
  one("#resume").hidden = !file;
  one("main").ariaBusy = "false";
  if (work) one(shown ? "#bench h1" : "#choose").focus();
}

one("#choose").addEventListener("click", () => one("#file").click());
one("#file").addEventListener("change", ({ target }) => {
  if (target.files.length) open(target.files[0], { onDisk: true });
  target.value = ""; // So that the same file can be chosen again once it is mended.
});
const usePasted = (text) => open(new File([text], "pasted.csv"));
one("#pasted").value = recall("pasted") ?? "";
one("#pasted").addEventListener("input", ({ target }) => keep("pasted", target.value));
one("#paste").addEventListener("click", () => usePasted(one("#pasted").value));
addEventListener("paste", ({ target, clipboardData }) => {
  const text = clipboardData.getData("text/plain");
  if (text && !one("#welcome").hidden && target !== one("#pasted")) usePasted(text);
});
for (const button of all(".examples button")) {
  button.addEventListener("click", async () => {
    const { file: name, choices } = button.dataset;
    const content = await fetch(`/examples/${name}`).then((response) => response.blob(), () => null);
    one("#stopped").textContent = content ? "" : STOPPED;
    if (content) open(new File([content], name), { example: JSON.parse(choices) });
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
one("#another").addEventListener("click", () => showBench(false));
one("#back").addEventListener("click", () => showBench(true));
for (const button of all("[data-forget]")) {
  button.addEventListener("click", async () => {
    cancel();
    ["analyse", "pasted"].forEach(forget);
    await forgetTables();
    location.reload();
  });
}

for (const settings of [parts, reading]) {
  settings.addEventListener("change", (event) => {
    if (event.target.name === "sheet") delete work.reading.table; // It numbers one sheet's tables.
    Object.assign(work.reading, changeOf(event));
    keep("analyse", work);
    rereading = read();
  });
}
form.addEventListener("input", (event) => {
  Object.assign(work.chosen, changeOf(event));
  keep("analyse", work);
  update();
});
reading.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  answer();
});
restore();
