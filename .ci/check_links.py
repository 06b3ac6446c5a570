"""Check a built site's pages: links, images, the sidebar and the course's chain of next pages."""

import re
import sys
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

NBS = Path(__file__).parents[1] / "nbs"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.ids = set()
        self.links = set()
        self.loads = set()
        self.sidebar = set()
        self.neighbours = {}
        self.bare_images = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.ids.add(attrs.get("id"))
        target = attrs.get("href") or attrs.get("src")
        if not target:
            return
        (self.links if tag == "a" else self.loads).add(target)
        if "sidebar-link" in (attrs.get("class") or ""):
            self.sidebar.add(target.removeprefix("./"))
        if attrs.get("rel") in ("prev", "next"):
            self.neighbours[attrs["rel"]] = target.removeprefix("./")
        if tag == "img" and not (attrs.get("alt") or "").strip():
            self.bare_images.append(target[:80])


def page_of(notebook):
    """Where nbdev puts a notebook's page. It drops the number from the name."""
    name = re.sub(r"^\d+_", "", notebook.stem)
    return notebook.relative_to(NBS).with_name(f"{name}.html").as_posix()


def link_faults(site, pages, name):
    page = pages[name]
    for target in sorted(page.links | page.loads):
        url = urlsplit(target)
        if url.netloc and target in page.loads:
            yield f"{name} loads {target} from another site"
        if url.scheme or url.netloc:
            continue
        file = ((site / name).parent / unquote(url.path)).resolve() if url.path else site / name
        if file.is_dir():
            file /= "index.html"
        if not file.is_relative_to(site) or not file.exists() or file.suffix in (".ipynb", ".qmd"):
            yield f"{name} links to {target}, which is not on the site"
        elif url.fragment and unquote(url.fragment) not in pages[address(site, file)].ids:
            yield f"{name} links to {target}, which is no heading"


def address(site, file):
    return file.relative_to(site).as_posix()


def faults(site):
    pages = {address(site, path): Page(path) for path in sorted(site.rglob("*.html"))}
    course = [page_of(notebook) for notebook in sorted(NBS.glob("[0-9]*.ipynb"))]
    neighbours = {name: {} for name in course}
    for earlier, later in pairwise(course):
        neighbours[earlier]["next"] = later
        neighbours[later]["prev"] = earlier

    for name, page in pages.items():
        yield from link_faults(site, pages, name)
        for image in page.bare_images:
            yield f"{name} shows {image} without alternative text"
        if page.neighbours != neighbours.get(name, {}):
            yield f"{name} has the wrong previous or next page: {page.neighbours}"
    for notebook in sorted(NBS.rglob("*.ipynb")):
        hidden = ".ipynb_checkpoints" in notebook.parts
        if not hidden and page_of(notebook) not in pages["index.html"].sidebar:
            yield f"{notebook.relative_to(NBS)} is not in the sidebar"


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1]).resolve()))
    print(*found, f"{len(found)} faults in the site's pages", sep="\n")
    sys.exit(bool(found))
