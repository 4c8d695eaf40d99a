"""How long the demo takes to serve its first model and all five, and a slider to be answered."""

import shutil
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import siterisk
from benchmarks.common import server
from siterisk.kinds import KINDS

# From the slider's event to the frame after the answer has changed.
MOVE = """async ([slider, value]) => {
    const headline = document.querySelector(".headline");
    const changed = new Promise((resolve) =>
        new MutationObserver(resolve).observe(headline, {childList: true}));
    const started = performance.now();
    slider.value = value;
    slider.dispatchEvent(new Event("input"));
    await changed;
    await new Promise(requestAnimationFrame);
    return performance.now() - started;
}"""


def main() -> None:
    started = time.perf_counter()
    with (
        TemporaryDirectory() as folder,
        server("siterisk", "demo", "--no-browser", cwd=Path(folder)) as (url, _),
    ):
        print(f"The dashboard opens after {time.perf_counter() - started:.0f} s.")
        while len(siterisk.Client(url).models()) < len(KINDS):
            time.sleep(0.5)
        print(f"All kinds are served after {time.perf_counter() - started:.0f} s.")
        with sync_playwright() as playwright:
            quiet = ["--disable-background-networking"]
            page = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=quiet
            ).new_page()
            page.goto(f"{url}/ui/#fall")
            page.wait_for_selector(".headline .badge")
            slider = page.get_by_label("Fall from roof").element_handle()
            times = [page.evaluate(MOVE, [slider, step / 50]) for step in range(50)]
    print(
        f"A slider's answer: median {statistics.median(times):.0f} ms, at most {max(times):.0f} ms."
    )


if __name__ == "__main__":
    main()
