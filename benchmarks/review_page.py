"""How soon the review page answers, in Chromium on natality. An argument names a linked project to copy instead."""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, Route

from linking import link
from plait import Project
from sets import require_data

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from browsers import chromium, plait_review

KEYS = 100
REPEATS = 3
PAUSE = 500  # milliseconds between keys: faster than anyone reads a candidate

# From the key's own time stamp until the frame that shows another candidate has been painted.
TIME_KEYS = """() => {
  window.waits = [];
  const shown = () => document.querySelector(".candidate")?.dataset.id;
  addEventListener("keydown", async (event) => {
    const before = shown();
    do await new Promise(requestAnimationFrame); while (!shown() || shown() === before);
    setTimeout(() => waits.push(performance.now() - event.timeStamp));
  }, true);
}"""
TIME_FRAMES = """async () => {
  const [grid, frames] = [document.querySelector(".grid"), []];
  for (let last = await new Promise(requestAnimationFrame); frames.length < 200; ) {
    grid.scrollTop += 60;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames;
}"""


def spread(milliseconds: list[float]) -> str:
    tail = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    return f"median {statistics.median(milliseconds):.0f} ms, 95th percentile {tail:.0f}, worst {max(milliseconds):.0f}"


def opening(page: Page, key: str, mark: str) -> str:
    start = time.perf_counter()
    page.keyboard.press(key)
    page.wait_for_selector(mark)
    return f"{time.perf_counter() - start:.2f} s"


def repeated(route: Route) -> None:
    """Takes the grid past 20,000 variables."""
    grid = route.fetch().json()
    route.fulfill(json=grid | {"concepts": grid["concepts"] * REPEATS})


def measure(folder: Path) -> None:
    before = len(Project(folder).decisions())
    with plait_review(folder) as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(300_000)
        page.goto(address)
        print("start screen, first time:", opening(page, "1", ".tiles"), "for", page.inner_text(".lead"))
        print("grid opens:", opening(page, "3", "a.row"))
        print("grid, one frame of scrolling:", spread(page.evaluate(TIME_FRAMES)))
        page.route(lambda url: "/concepts?" in url, repeated)
        opening(page, "1", ".tiles")
        print(f"grid with each concept {REPEATS} times opens:", opening(page, "3", "a.row"))
        print("  one frame of scrolling:", spread(page.evaluate(TIME_FRAMES)))
        page.unroute_all()
        print("queue opens:", opening(page, "2", ".candidate"))
        page.evaluate(TIME_KEYS)
        for pressed in range(1, KEYS + 1):
            page.keyboard.press("sdd"[pressed % 3])
            page.wait_for_timeout(PAUSE)
            while page.evaluate("waits.length") < pressed:
                page.wait_for_timeout(20)
        print(f"key to next candidate, {KEYS} verdicts:", spread(page.evaluate("waits")))
        page.wait_for_selector("#saving.good")
        print("recorded:", len(Project(folder).decisions()) - before, "refused:", page.locator(".alert").count())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:]:
            shutil.copytree(sys.argv[1], Path(scratch, "project"))
        else:
            require_data()
            link(Path(scratch), "natality")
        measure(Path(scratch, "project"))
