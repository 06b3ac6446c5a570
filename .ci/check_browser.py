"""Use a built site in Chromium: look things up, and read the course on a laptop and a phone."""

import re
import shutil
import sys
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from threading import Thread
from zipfile import ZipFile

from playwright.sync_api import sync_playwright

FIRST_RESULTS = {
    "read_table": "reference.html#read_table",
    "to_sql": "reference.html#Ranker.to_sql",
    "leakage": "validation.html",
    "overfitting": "validation.html",
    "target encoding": "ranker/target_encoding.html",
    "calibrating": "calibration.html",
    "stump": "stumps.html",
    "logistic regression": "logistic_regression.html",
    "LMT": "model_tree.html",
    "MVR": "mvr_imputation.html",
    "kddnb score": "site/commands.html#score",
    "--day-first": "site/commands.html#reading-options",
}
# A subject that several pages teach or use: this one must be among the first three.
EARLY_RESULTS = {
    "Ranker": "reference.html#Ranker",
    "preset": "reference.html#Ranker",
    "monotonic": "ranker/shaping.html",
}
BROAD_QUERIES = ["import", "histogram", "sum"]
NOT_PROSE = re.compile(r"import \w+ as |from [\w.]+\.\w+ import |\\[a-z]{2,}|[_^]\{")
WIDTHS = (1280, 390)

# Whatever is cut off, or sticks out of the column, unless it is in a frame that says it scrolls.
TOO_WIDE = """() => {
  const edge = document.querySelector("main").getBoundingClientRect().right;
  const wide = (e) => e.getBoundingClientRect().right > edge + 2 ||
    (getComputedStyle(e).overflowX != "visible" && e.scrollWidth > e.clientWidth + 2);
  const kinds = "main :is(div, pre, code, table, math, img, p, h1, h2, h3, h4)";
  return [...document.querySelectorAll(kinds)]
    .filter((e) => e.checkVisibility() && !e.closest(".scrolls") && wide(e))
    .map((e) => e.textContent.trim().slice(0, 50));
}"""

# Names in a table that run over two lines though they hold no space or hyphen.
BROKEN_NAMES = """() => [...document.querySelectorAll("main td code")].filter((code) => {
  const range = document.createRange();
  range.selectNodeContents(code);
  return /^[\\w.]+$/.test(code.textContent) && range.getClientRects().length > 1;
}).map((code) => code.textContent)"""

SEARCH_BOX = "pagefind-searchbox input"
# Whether the box is what a finger would touch there.
IN_VIEW = """(box) => {
  const { x, y, width, height } = box.getBoundingClientRect();
  return width > 200 && document.elementFromPoint(x + width / 2, y + height / 2) === box;
}"""
NEXT_FRAME = "new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def browsing(site):
    """A browser's page, whose relative addresses lead to the site on this machine."""
    # GitHub Pages serves a site from a folder, and not from the root of its host.
    handler = partial(QuietHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=f"http://127.0.0.1:{server.server_port}/{site.name}/")
        page.set_default_timeout(120_000)
        yield page
        server.shutdown()


def search(page, query):
    """The address and the preview of the first three pages that the search box shows."""
    page.fill(SEARCH_BOX, query)
    page.wait_for_selector("a.pf-searchbox-result, .pf-searchbox-empty")
    shown = page.locator(".pf-searchbox-results > *")
    results = []
    for result in shown.all()[:3]:
        result.evaluate("e => e.scrollIntoView()")  # Pagefind loads a result once it is in view
        link = result.locator("xpath=descendant-or-self::a").first
        results.append((link.evaluate("a => a.pathname + a.hash"), result.text_content()))
    return [(address.split("/", 2)[2], preview) for address, preview in results]


def search_faults(page):
    page.goto("guides/index.html")
    for query in [*FIRST_RESULTS, *EARLY_RESULTS, *BROAD_QUERIES]:
        results = search(page, query)
        addresses = [address for address, _ in results]
        if not results or (query in FIRST_RESULTS and addresses[0] != FIRST_RESULTS[query]):
            yield f"A search for {query} gives {addresses} first"
        elif query in EARLY_RESULTS and EARLY_RESULTS[query] not in addresses:
            yield f"A search for {query} gives {addresses}, without {EARLY_RESULTS[query]}"
        for address, preview in results:
            if code := NOT_PROSE.search(preview):
                yield f"A search for {query} shows {code[0]!r} in the preview of {address}"


def front_page_faults(page):
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        page.goto("index.html")
        for depth in (0, 800, 1600):
            page.evaluate("top => scrollTo({ top, behavior: 'instant' })", depth)
            page.wait_for_timeout(300)  # a header that hides takes this long to slide away
            if not page.eval_on_selector(SEARCH_BOX, IN_VIEW):
                yield f"At {width} px, the search box is out of view {depth} px down the page"
        if page.locator("#the-components .scrolls").count():
            yield f"At {width} px, the table of components hides a column"
    page.goto("index.html#limits")
    page.wait_for_timeout(1000)
    top = page.locator("#limits h2").bounding_box()["y"]
    if top < page.locator("#quarto-header").bounding_box()["height"]:
        yield "A link to a section leaves its heading under the header"
    archive = page.request.get(page.locator("main a", has_text="kddnb.zip").get_attribute("href"))
    if not archive.ok or "kddnb/setup.py" not in ZipFile(BytesIO(archive.body())).namelist():
        yield "The front page does not lead to the source"


def reading_faults(page, name):
    errors = []

    def note(error):
        errors.append(f"{name} raises {error.message}")

    page.on("pageerror", note)
    page.goto(name)
    folded = page.locator("details.answer:not([open]) .cell-output").count()
    if name not in ("index.html", "reference.html") and not folded:
        yield f"{name} has no answer that is folded with its output"
    if page.locator(".cell-code:visible", has_text="# Answer").count():
        yield f"{name} shows an answer unfolded"
    page.eval_on_selector_all("main details", "all => all.forEach(d => d.open = true)")
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate(NEXT_FRAME)
        if broken := page.evaluate(BROKEN_NAMES):
            yield f"{name} breaks {broken[0]} in mid-word at {width} px"
        if too_wide := page.evaluate(TOO_WIDE):
            yield f"{name} is too wide for {width} px at {too_wide[-1]!r}"
    page.remove_listener("pageerror", note)
    yield from errors


def faults(site):
    with browsing(site) as page:
        yield from search_faults(page)
        yield from front_page_faults(page)
        for path in sorted(site.glob("*.html")):
            yield from reading_faults(page, path.name)


if __name__ == "__main__":
    if shutil.which("chromium") is None:
        print("Search and narrow screens were NOT CHECKED: that needs chromium on the PATH")
        sys.exit()
    found = list(faults(Path(sys.argv[1]).resolve()))
    print(*found, f"{len(found)} faults in the browser", sep="\n")
    sys.exit(bool(found))
