// The controls that the simulators share. The server computes; `draw(reply, step)` only draws.

import { sizeOf } from "./chart.js";
import { forget, keep, recall } from "./kept.js";
import { all, ask, choicesOf, fillForm, fillText, one } from "./page.js";

export function simulator(work, draw) {
  const form = one("#choices");
  const most = Number(one(".actions").dataset.most);
  const kept = recall(work) ?? { choices: {}, draws: 0 };
  let [draws, shown] = [0, null];
  const keepChoices = () => keep(work, { choices: Object.fromEntries(new FormData(form)), draws });

  async function go(count, step = 0) {
    draws = count;
    keepChoices();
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
  one("#forget").addEventListener("click", () => {
    forget(work);
    location.reload();
  });
  form.addEventListener("input", keepChoices);
  form.addEventListener("change", () => go(0));
  form.addEventListener("submit", (event) => event.preventDefault());

  const redraw = () => shown && draw(shown, 0);
  const resized = new ResizeObserver(() => {
    if (all(".chart svg").some((svg) => svg.dataset.size !== sizeOf(svg))) redraw();
  });
  for (const chart of all(".chart")) resized.observe(chart);
  fillForm(form, kept.choices);
  go(kept.draws);
  return { form, redraw, restart: () => go(0) };
}
