"""Time the app's simulator steps in Chromium, from the click to the next frame drawn.

Run: python benchmarks/app_steps.py
"""

import re
import shutil
import statistics
import subprocess
import sys

from playwright.sync_api import Page, sync_playwright

REPEATS = 9
IDLE = "main[aria-busy=false]"
CLICK = """async (selector) => {
  const frame = () => new Promise(requestAnimationFrame);
  const start = performance.now();
  document.querySelector(selector).click();
  while (document.querySelector("main").ariaBusy === "true") await frame();
  await frame();
  return performance.now() - start;
}"""
ONE, MANY = "[data-add='1']", "[data-add='10000']"
# Each has a page, a sample size, the clicks that prepare for the step, and the step.
STEPS = {
    "One resample": ("bootstrap", None, [], ONE),
    "10,000 resamples": ("bootstrap", None, ["#clear"], MANY),
    "One resample, after 40,000 of 200 values": ("bootstrap", 200, ["#clear", *[MANY] * 4], ONE),
    "One shuffle": ("permutation", None, [], ONE),
    "10,000 shuffles": ("permutation", None, ["#clear"], MANY),
    "100 experiments, four methods": ("coverage", None, [], "#fresh"),
}


def milliseconds(page: Page, before: list[str], step: str) -> float:
    for selector in before:
        page.evaluate(CLICK, selector)
    return page.evaluate(CLICK, step)


def measure(address: str) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for name, (path, n, before, step) in STEPS.items():
            page.goto(address + path)
            page.wait_for_selector(IDLE, timeout=120_000)
            if n:
                page.fill("[name=n]", str(n))
            times = [milliseconds(page, before, step) for _ in range(REPEATS)]
            print(f"| {name} | {statistics.median(times):.0f} ms |")


if __name__ == "__main__":
    command = [sys.executable, "-c", "import howsure.app; howsure.app.serve(browser=False)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            measure(re.search(r"http\S+", server.stdout.readline())[0])
        finally:
            server.terminate()
