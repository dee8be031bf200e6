import { Chart } from "./chart.js";
import { all, one } from "./page.js";
import { simulator } from "./simulator.js";

function draw({ plot }) {
  const cards = all(".ladders .card");
  plot.ladders.forEach((ladder, i) => {
    for (const part of all("[data-part]", cards[i])) part.textContent = ladder[part.dataset.part];
    cards[i].classList.toggle("short", ladder.short);
  });
  plot.ladders.forEach((ladder, i) => drawLadder(new Chart(one("svg", cards[i]), plot.range), ladder.rungs, plot.truth));
  for (const button of all(".presets button")) button.ariaPressed = button.dataset.preset === plot.preset;
}

function drawLadder(chart, rungs, truth) {
  const rise = (chart.floor - 3) / rungs.length;
  rungs.forEach(([low, high, estimate, holds], i) => {
    if (low === null && high === null && !holds) return; // The method gave no interval.
    const [y, kind] = [(i + 0.5) * rise, holds ? "" : "missed"];
    const rung = chart.line(`rung ${kind}`, chart.x(low ?? -Infinity), y, chart.x(high ?? Infinity), y);
    rung.setAttribute("stroke-width", rise * (holds ? 0.5 : 0.7));
    if (estimate !== null && estimate > chart.low && estimate < chart.high) chart.add("circle", `centre ${kind}`, { cx: chart.x(estimate), cy: y, r: rise * 0.42 });
  });
  chart.axis();
  chart.mark("truth", truth, { top: 0 });
}

const { form, restart } = simulator("coverage", draw);
for (const button of all(".presets button")) {
  button.addEventListener("click", () => {
    for (const [name, value] of Object.entries(button.dataset)) form.elements[name].value = value;
    restart();
  });
}
