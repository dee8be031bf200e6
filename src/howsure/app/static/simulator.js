// The controls that the simulators share. The server computes; `draw(reply, step)` only draws.

import { sizeOf } from "./chart.js";
import { all, ask, choicesOf, fillText, one } from "./page.js";

export function simulator(work, draw) {
  const form = one("#choices");
  const most = Number(one(".actions").dataset.most);
  let [draws, shown] = [0, null];

  async function go(count, step = 0) {
    draws = count;
    for (const button of all("[data-add]")) button.ariaDisabled = draws >= most;
    const reply = await ask(work, { ...choicesOf(form), draws: String(draws) });
    // After a refusal or Cancel, what is shown no longer matches the controls.
    one(".stage").classList.toggle("outdated", !reply && one("main").ariaBusy === "false");
    if (!reply) return;
    fillText((shown = reply).text);
    // On a phone the charts start below the controls.
    if (step && one(".stage").getBoundingClientRect().top > 0.3 * innerHeight) one(".stage").scrollIntoView();
    draw(shown, step);
  }

  for (const button of all("[data-add]")) {
    const step = Number(button.dataset.add);
    button.addEventListener("click", () => draws < most && go(Math.min(most, draws + step), step));
  }
  one("#clear")?.addEventListener("click", () => go(0));
  one("#fresh").addEventListener("click", () => {
    form.elements.seed.value = Number(form.elements.seed.value) + 1;
    go(0);
  });
  form.addEventListener("change", () => go(0));
  form.addEventListener("submit", (event) => event.preventDefault());

  const redraw = () => shown && draw(shown, 0);
  const resized = new ResizeObserver(() => {
    if (all(".chart svg").some((svg) => svg.dataset.size !== sizeOf(svg))) redraw();
  });
  for (const chart of all(".chart")) resized.observe(chart);
  go(0);
  return { form, redraw, restart: () => go(0) };
}
