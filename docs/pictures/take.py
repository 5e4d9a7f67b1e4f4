"""Take the manual's pictures from the example courses: python docs/pictures/take.py

It needs the `test` extra and Chromium.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from coursemine.examples import write_examples

HERE = Path(__file__).parent
WINDOW = {"width": 1100, "height": 900}
COURSE = "Statistics"


@contextmanager
def serving(home):
    """The link that signs in to a new personal server."""
    command = [sys.executable, "-m", "coursemine", "serve", "--port=0", f"--home={home}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def save(page, name, down_to, start="html"):
    """Picture the page from the top of `start` to the bottom of `down_to`."""
    page.locator(down_to).first.wait_for()
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")
    first, last = (page.locator(part).first.bounding_box() for part in (start, down_to))
    clip = first | {"height": last["y"] + last["height"] - first["y"]}
    picture = Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True))).convert("RGB")
    few_colours = picture.quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    few_colours.save(HERE / f"{name}.png", optimize=True)


def take(page, files):
    save(page, "upload", "#upload")
    page.get_by_label("Drop the course's downloads here").set_input_files(files)
    page.get_by_role("button", name="Show the findings").click()
    page.locator(".finding").first.wait_for()
    page.reload()  # without the message that the course is stored
    save(page, "overview", "#attention li >> nth=2")
    save(page, "finding", ".finding", start=".finding")
    page.get_by_role("link", name="Needs attention").click()
    page.get_by_label("As it stood on").wait_for()
    save(page, "attention", "#attention li >> nth=2", start="#attention")
    page.get_by_role("link", name="Questions", exact=True).click()
    wrong_key = "section:has(h2:has-text('question 4'))"
    save(page, "question", f"{wrong_key} >> :is(svg, img)", start=wrong_key)


def main():
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        files = sorted(write_examples(scratch)[COURSE].iterdir())
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport=WINDOW, locale="en-GB")
        page.set_default_timeout(120_000)
        with serving(Path(scratch) / "home") as link:
            page.goto(link)
            take(page, files)


if __name__ == "__main__":
    main()
