import { animate, Chart, fadeIn, ticks, tickText } from "./chart.js";
import { one } from "./page.js";
import { simulator } from "./simulator.js";

const MOVE = 700; // Milliseconds for the dots to change groups.

function draw({ plot, text }, step) {
  const names = [text.first, text.second];
  const real = drawGroups(one("#real"), plot, plot.member, plot.centres, names);
  const member = plot.shuffled ?? plot.member;
  const dealt = drawGroups(one("#shuffled"), plot, member, plot.shuffledCentres, names.map((name) => `“${name}”`));
  one("#shuffled").classList.toggle("stale", !plot.shuffled);
  drawHistogram(plot, step);
  drawTrace(plot.trace);
  if (step !== 1) return;
  dealt.dots.forEach((dot, row) => {
    const [dx, dy] = ["cx", "cy"].map((axis) => real.dots[row].getAttribute(axis) - dot.getAttribute(axis));
    animate(dot, { translate: [`${dx}px ${dy}px`, "0 0"] }, { duration: MOVE, delay: 100 });
  });
  for (const mark of dealt.marks) fadeIn(mark, MOVE);
}

/** Two rows of dots. A dot keeps the colour of its real group wherever it is dealt. */
function drawGroups(svg, plot, member, centres, names) {
  const [low, high] = [Math.min(...plot.values), Math.max(...plot.values)];
  const margin = 0.05 * (high - low || Math.abs(low) || 1);
  const chart = new Chart(svg, [low - margin, high + margin]);
  const half = chart.floor / 2;
  const rowsOf = (labels) => [0, 1].map((side) => labels.flatMap((label, row) => (label === side ? [row] : [])));
  const valuesOf = (rows) => rows.map((row) => plot.values[row]);
  const radius = chart.radiusFor(rowsOf(plot.member).map(valuesOf), 0.6 * half);
  const [dots, marks] = [[], []];
  chart.line("grid", chart.left, half, chart.right, half);
  chart.axis();
  if (centres && form.elements.statistic.value !== "std") {
    const [from, to] = centres.map((centre) => chart.x(centre));
    marks.push(chart.add("rect", "gap", { x: Math.min(from, to), width: Math.abs(to - from), y: 6, height: chart.floor - 6 }));
    marks.push(chart.mark("", centres[0], { top: 6, floor: half }), chart.mark("", centres[1], { top: half }));
  }
  rowsOf(member).forEach((rows, side) => {
    chart.stack(valuesOf(rows), radius, half - 4, half * (side + 1)).forEach((place, i) => {
      dots[rows[i]] = chart.add("circle", plot.member[rows[i]] ? "dot second" : "dot", place);
    });
    chart.text("label start", chart.left, half * side + 1.2 * chart.rem, names[side]);
  });
  return { dots, marks };
}

function drawHistogram({ edges, counts, extreme, observed, latest }, step) {
  const chart = new Chart(one("#histogram"), [edges[0], edges.at(-1)]);
  const layers = [{ counts, kind: () => "" }, { counts: extreme, kind: () => "extreme" }];
  const y = chart.bars(edges, layers, Math.max(10, ...counts));
  chart.axis();
  chart.mark("estimate mirror", -observed);
  chart.mark("estimate", observed, { label: "observed", side: observed < 0 ? -1 : 1 });
  if (step === 1) chart.pointer(latest, edges, counts, y, MOVE);
}

/** Both axes are logarithmic: the p-value settles slowly, and small ones matter most. */
function drawTrace(trace) {
  const decades = Math.max(2, Math.log10(trace.at(-1)?.[0] ?? 1));
  const chart = new Chart(one("#trace"), [0, decades * 1.08], 3);
  const depth = Math.ceil(Math.max(2, ...trace.map(([, p]) => -Math.log10(p))));
  const y = (p) => 0.8 * chart.rem - (Math.log10(p) / depth) * (chart.floor - 0.8 * chart.rem);
  for (const p of Array.from({ length: depth + 1 }, (_, power) => 10 ** -power)) {
    chart.line("grid", chart.left, y(p), chart.right, y(p));
    chart.text("end", chart.left - 5, y(p) + 4, tickText(p));
  }
  chart.line("mark mirror", chart.left, y(0.05), chart.right, y(0.05));
  chart.text("label start", chart.left + 3, y(0.05) + chart.rem, "0.05");
  chart.axis(ticks(0, decades, 2).filter(Number.isInteger), (power) => tickText(10 ** power));
  chart.text("end", chart.right, chart.floor - 5, "shuffles");
  const points = trace.map(([count, p]) => [chart.x(Math.log10(count)), y(p)]);
  if (!points.length) return;
  chart.path("curve", points);
  chart.add("circle", "dot", { cx: points.at(-1)[0], cy: points.at(-1)[1], r: 0.35 * chart.rem });
}

const { form } = simulator("permutation", draw);
