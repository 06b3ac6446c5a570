"""Check a built site: its links lead somewhere, it loads nothing from outside, no page is lost."""

import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

NBS = Path(__file__).parents[1] / "nbs"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.ids, self.links, self.loads, self.sidebar = set(), set(), set(), set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.ids.add(attrs.get("id"))
        if target := attrs.get("href") or attrs.get("src"):
            (self.links if tag == "a" else self.loads).add(target)
            if "sidebar-link" in (attrs.get("class") or ""):
                self.sidebar.add(Path(target).name)


def faults(site):
    pages = {path.resolve(): Page(path) for path in site.glob("*.html")}
    for path, page in pages.items():
        for target in sorted(page.links | page.loads):
            url = urlsplit(target)
            if url.netloc and target in page.loads:
                yield f"{path.name} loads {target} from another site"
            if url.scheme or url.netloc:
                continue
            file = (site / unquote(url.path)).resolve() if url.path else path
            if not file.exists() or file.suffix in (".ipynb", ".qmd"):
                yield f"{path.name} links to {target}, which is not on the site"
            elif url.fragment and file in pages and unquote(url.fragment) not in pages[file].ids:
                yield f"{path.name} links to {target}, which is no heading"
    listed = pages[(site / "index.html").resolve()].sidebar
    for notebook in sorted(NBS.glob("[0-9]*.ipynb")):
        if f"{notebook.stem[4:]}.html" not in listed:
            yield f"{notebook.name} is not in the sidebar"


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1])))
    print(*found, f"{len(found)} faults in the site's links", sep="\n")
    sys.exit(bool(found))
