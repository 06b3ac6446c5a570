"""Open a page in a real browser, offline, at the widths of a laptop and of a phone."""

import base64
import re
import shutil
from contextlib import contextmanager

import pytest

OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll("body *")]
    .filter(box => box.clientWidth && box.scrollWidth > box.clientWidth + 1)
    .map(box => box.textContent.slice(0, 60))"""
BROKEN_WORDS = """() => {
    const found = [], range = document.createRange();
    for (const cell of document.querySelectorAll("th, td"))
        for (const node of cell.childNodes)
            for (const word of node.textContent.matchAll(/\\b\\w{2,15}\\b/g)) {
                range.setStart(node, word.index);
                range.setEnd(node, word.index + word[0].length);
                if (range.getClientRects().length > 1) found.push(word[0]);
            }
    return found;
}"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("body *")]
    .map(box => parseFloat(getComputedStyle(box).fontSize)))"""


def smallest_picture_text(page):
    """In pixels, the least font size of any picture as it is shown."""
    sizes = []
    for source, shown in page.evaluate("[...document.images].map(i => [i.src, i.width])"):
        svg = base64.b64decode(source.split(",")[1]).decode()
        drawn = float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
        sizes += [float(n) * shown / drawn for n in re.findall(r"font[-\w]*: ([\d.]+)px", svg)]
    return min(sizes)


def check_in_a_browser(path, n_images=6):
    with new_page() as page:
        events = []
        for kind in ("console", "pageerror", "dialog", "request"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(path.as_uri())
        assert events == [path.as_uri()]
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) >= n_images and all(widths)
        assert page.evaluate("document.scripts.length") == 0
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(OVERFLOWING) == page.evaluate(BROKEN_WORDS) == []
            assert page.evaluate(SMALLEST_TEXT) >= 13 and smallest_picture_text(page) >= 10
        page.locator("nav a").last.click()
        assert page.evaluate("scrollY") > 500


@contextmanager
def new_page():
    api, program = pytest.importorskip("playwright.sync_api"), shutil.which("chromium")
    if program is None:
        pytest.skip("needs chromium on the PATH")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
