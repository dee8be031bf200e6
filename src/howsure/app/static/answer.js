// Show an answer so that it fits the window, and mark it once it is out of date.

import { Chart, tickText } from "./chart.js";
import { all, element, fillText, one } from "./page.js";

const LEGIBLE = 560; // Pixels. The library's chart cannot be read in fewer.
const charts = one("#charts");
let [panels, downloads] = [[], {}];

/** `file` is the one that the code reads, if the user does not have it yet. */
export function showAnswer(reply, file) {
  showSummary(reply);
  fillText({ ...reply.text, reading: reply.reading.join(" ") });
  one("#meaning").replaceChildren(...reply.meaning.map((textContent) => element("p", { textContent })));
  for (const url of [one("#chart").src, ...Object.values(downloads)]) URL.revokeObjectURL(url);
  one("#chart").src = one("#full-chart").href = URL.createObjectURL(new Blob([reply.chart], { type: "image/svg+xml" }));
  downloads = { "#report": URL.createObjectURL(new Blob([reply.report], { type: "text/html" })), "#data": file && URL.createObjectURL(file) };
  Object.assign(one("#data"), { hidden: !file, download: file?.name });
  panels = reply.intervals;
  one("#answer").hidden = false;
  fit();
}

export function hideAnswer() {
  one("#answer").hidden = one("#outdated").hidden = true;
}

/** Nothing of an outdated answer can be taken away, lest it pass for that of the new choices. */
export function markOutdated(outdated) {
  one("#outdated").hidden = !outdated || one("#answer").hidden;
  one("#answer").classList.toggle("stale", outdated);
  one("#full-chart").hidden = outdated;
  for (const button of all("[data-copy]")) button.disabled = outdated;
  for (const [id, url] of Object.entries(downloads)) {
    one(id).ariaDisabled = outdated;
    if (outdated) one(id).removeAttribute("href");
    else one(id).href = url;
  }
}

/** Doubts about the file go under the sentence, as they may make it wrong. */
function showSummary({ html, doubts }) {
  one("#summary").innerHTML = html; // The library's templates escape every value.
  one("#summary table").before(charts);
  const warnings = doubts.map((textContent) => element("p", { className: "warning", textContent }));
  one("#summary strong").parentNode.after(...warnings);
}

/** A table that is too wide becomes a list, in which each cell carries its column's name. */
export function fitTables() {
  for (const table of all("table")) {
    const headers = all("thead th", table).map((header) => header.textContent);
    for (const row of all("tbody tr", table)) [...row.cells].forEach((cell, i) => (cell.dataset.header = headers[i]));
    table.classList.remove("listed");
    table.classList.toggle("listed", table.offsetWidth > table.parentNode.clientWidth + 1);
  }
}

function fit() {
  fitTables();
  const narrow = charts.clientWidth < LEGIBLE;
  charts.classList.toggle("narrow", narrow);
  one("#chart").hidden = narrow && panels.length > 0;
  one("#intervals").replaceChildren();
  if (narrow) panels.forEach(drawIntervals);
}

/** One statistic's intervals on one axis, each under its name and figures. */
function drawIntervals({ title, lines, factor, suffix, null: nothing }) {
  const values = [...lines.flatMap((line) => line.values), nothing].filter((value) => value !== null);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = 0.1 * (most - least || Math.abs(most) || 1);
  const strip = (kind) => {
    const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    svg.classList.add(kind);
    return new Chart(one("#intervals").appendChild(svg), [least - margin, most + margin], 1, 1);
  };
  one("#intervals").append(element("h3", { textContent: title }));
  for (const { name, figures, values: [low, estimate, high] } of lines) {
    const caption = one("#intervals").appendChild(element("p", { className: "aside" }));
    caption.append(element("span", { textContent: name }), element("span", { textContent: figures }));
    const chart = strip("line");
    const y = chart.svg.clientHeight / 2;
    if (nothing !== null) chart.line("null", chart.x(nothing), 0, chart.x(nothing), 2 * y);
    chart.line("reach", chart.x(low ?? -Infinity), y, chart.x(high ?? Infinity), y);
    if (estimate !== null) chart.add("circle", "", { cx: chart.x(estimate), cy: y, r: 4.5 });
  }
  const axis = strip("scale");
  axis.axis(undefined, (value) => tickText(factor * value) + suffix);
}

addEventListener("resize", fit);
addEventListener("toggle", fitTables, true);
for (const button of all("[data-copy]")) {
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(one(`[data-text=${button.dataset.copy}]`).textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}
