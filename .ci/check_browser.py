"""Use a built site in Chromium: look things up, and read the course on a laptop and a phone."""

import re
import shutil
import sys
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from playwright.sync_api import sync_playwright

FIRST_RESULTS = {
    "read_table": "reference.html#read_table",
    "Ranker": "reference.html#Ranker",
    "to_sql": "reference.html#Ranker.to_sql",
    "preset": "reference.html#Ranker",
    "LMT": "model_tree.html",
    "MVR": "mvr_imputation.html",
    "kddnb score": "site/commands.html#score",
    "--day-first": "site/commands.html#reading-options",
}
BROAD_QUERIES = ["import", "segment", "histogram", "weight", "sum"]
LATER_SECTIONS = ("ranker/", "internals/", "benchmarks/")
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


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def browsing(site):
    """A browser's page, whose relative addresses lead to the site on this machine."""
    handler = partial(QuietHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=f"http://127.0.0.1:{server.server_port}/")
        page.set_default_timeout(120_000)
        yield page
        server.shutdown()


def search(page, query):
    """The address and the preview of each result, as the search box shows them."""
    page.goto("guides/index.html")
    page.fill("#quarto-search input", query)
    page.wait_for_selector(".search-result-link, .quarto-search-no-results")
    links = page.eval_on_selector_all(
        ".search-result-link", "links => links.map(a => [a.pathname + a.hash, a.textContent])"
    )
    return [(address.removeprefix("/"), preview) for address, preview in links]


def search_faults(page):
    for query in [*FIRST_RESULTS, *BROAD_QUERIES]:
        results = search(page, query)
        addresses = [address for address, _ in results]
        if not results or (query in FIRST_RESULTS and addresses[0] != FIRST_RESULTS[query]):
            yield f"A search for {query} gives {addresses[:3]} first"
        later = [address.startswith(LATER_SECTIONS) for address in addresses]
        if later != sorted(later):
            yield f"A search for {query} does not put the course, guides and references first"
        for address, preview in results:
            if code := NOT_PROSE.search(preview):
                yield f"A search for {query} shows {code[0]!r} in the preview of {address}"


def reading_faults(page, name):
    errors = []

    def note(error):
        errors.append(f"{name} raises {error.message}")

    page.on("pageerror", note)
    page.goto(name)
    if page.locator("details[open] > summary", has_text="Answer").count():
        yield f"{name} shows an answer unfolded"
    page.eval_on_selector_all("main details", "all => all.forEach(d => d.open = true)")
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))")
        if too_wide := page.evaluate(TOO_WIDE):
            yield f"{name} is too wide for {width} px at {too_wide[-1]!r}"
    page.remove_listener("pageerror", note)
    yield from errors


def faults(site):
    with browsing(site) as page:
        yield from search_faults(page)
        for path in sorted(site.glob("*.html")):
            yield from reading_faults(page, path.name)


if __name__ == "__main__":
    if shutil.which("chromium") is None:
        print("Search and narrow screens were NOT CHECKED: that needs chromium on the PATH")
        sys.exit()
    found = list(faults(Path(sys.argv[1])))
    print(*found, f"{len(found)} faults in the browser", sep="\n")
    sys.exit(bool(found))
