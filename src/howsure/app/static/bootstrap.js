import { Chart, fadeIn, flyFrom } from "./chart.js";
import { one } from "./page.js";
import { simulator } from "./simulator.js";

const DEALING = 900; // Milliseconds over which one resample's dots set off.
const FLIGHT = 400;

function draw({ plot }, step) {
  const [above, below] = ["#sample", "#resample"].map((id) => new Chart(one(id), plot.range));
  const drawn = plot.rows.map((row) => plot.sample[row]);
  const height = Math.min(above.floor, below.floor);
  const radius = above.radiusFor([plot.sample], 0.65 * height); // A resample stacks higher.
  const origins = drawSample(above, plot, radius, height);
  below.axis(plot.ticks);
  const dots = below.stack(drawn, radius, height).map((place, i) =>
    below.add("circle", plot.times[plot.rows[i]] > 1 ? "dot repeated" : "dot", place));
  const mark = drawn.length && isOnAxis() ? below.mark("", plot.latest) : null;
  if (!drawn.length) below.hint("Drawn from the sample, one value at a time");
  drawHistogram(plot, step);
  if (step !== 1) return;
  const timing = (i) => ({ duration: FLIGHT, delay: (i * DEALING) / dots.length });
  for (const fly of dots.map((dot, i) => flyFrom(origins[plot.rows[i]], dot, timing(i)))) fly();
  if (mark) fadeIn(mark, DEALING + FLIGHT);
}

/** A spread is not a place among the values. */
const isOnAxis = () => form.elements.statistic.value !== "std";

function drawSample(chart, plot, radius, height) {
  const peak = Math.max(...plot.density);
  const outline = plot.density.map((density, i) => [
    chart.left + (i / (plot.density.length - 1)) * (chart.right - chart.left),
    chart.floor * (1 - (0.95 * density) / peak),
  ]);
  if (outline.length) chart.path("density", [[chart.left, chart.floor], ...outline, [chart.right, chart.floor]]);
  chart.axis(plot.ticks);
  if (isOnAxis()) drawMarks(chart, plot);
  const kind = (times) => (times === 0 ? "left-out" : times > 1 ? "repeated" : "");
  return chart.stack(plot.sample, radius, height).map((place, row) =>
    chart.add("circle", `dot ${kind(plot.times[row])}`, place));
}

function drawMarks(chart, { truth, estimate }) {
  const side = truth !== null && estimate < truth ? -1 : 1;
  if (truth !== null) chart.mark("truth", truth, { label: "truth", side: -side });
  chart.mark("estimate", estimate, { label: "estimate", side });
}

function drawHistogram(plot, step) {
  const { edges, counts, interval } = plot;
  const chart = new Chart(one("#histogram"), [edges[0], edges.at(-1)]);
  const middles = counts.map((_, bin) => (edges[bin] + edges[bin + 1]) / 2);
  // Curves are shares of a total that is never tiny, so that the first draws start to fill them.
  const total = Math.max(plot.draws, 100);
  const curves = ["actual", "normal"].filter((name) => one(`#show-${name}`).checked && plot[name].some(Boolean));
  const peak = Math.max(6, ...counts, ...curves.flatMap((name) => plot[name].map((share) => share * total)));
  const outside = (bin) => interval && (edges[bin + 1] < interval[0] || edges[bin] > interval[1]);
  const y = chart.bars(edges, [{ counts, kind: (bin) => (outside(bin) ? "outside" : "") }], peak);
  chart.axis();
  for (const name of curves) {
    chart.path(`curve ${name}`, plot[name].map((share, bin) => [chart.x(middles[bin]), y(share * total)]));
  }
  drawMarks(chart, plot);
  if (interval) chart.line("interval", chart.x(interval[0]), chart.floor, chart.x(interval[1]), chart.floor);
  if (plot.draws && (step === 1 || plot.draws < 100)) chart.pointer(plot.latest, edges, counts, y, step === 1 ? DEALING + FLIGHT : 0);
}

const { form, redraw } = simulator("bootstrap", draw);
for (const id of ["#show-actual", "#show-normal"]) one(id).addEventListener("change", redraw);
