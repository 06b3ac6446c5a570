"""Index the site's prose with Pagefind: a record for each page, and each entry of a reference.

Quarto runs this after it has rendered the site.
"""

import asyncio
import os
import re
from html import escape
from pathlib import Path

from bs4 import BeautifulSoup
from pagefind.index import IndexConfig, PagefindIndex

REFERENCES = ("reference.html", "site/commands.html")
FOR_EXPERTS = ("internals/", "benchmarks/")
NOT_PROSE = "script, style, summary, pre, .dataframe, annotation, math[display=block], nav"
# How much a word counts. Pagefind gives 1 to prose, and from 7 down to 2 to headings.
WEIGHTS = {".description": "7", "code.parameter": "4"}


def prose(path):
    html = path.read_text(encoding="utf-8")
    main = BeautifulSoup(html[html.index("<main") : html.index("</main>")], "html.parser").main
    for unwanted in main.select(NOT_PROSE):
        unwanted.extract()
    for selector, weight in WEIGHTS.items():
        for element in main.select(selector):
            element["data-pagefind-weight"] = weight
    for section in main.select("section[id]"):  # Pagefind links to a heading that has an id
        section.find(re.compile(r"h\d"))["id"] = section.attrs.pop("id")
    return main


def record(address, content):
    """A page or an entry as HTML, with the fields that `search_box.js` ranks above its prose."""
    heading = content.find(re.compile(r"h\d"))
    fields = {"title": heading.get_text()}
    if "#" in address:
        # A method does not answer for its class, nor a name for each word that it is made of.
        fields["name"] = heading.string = fields["title"].rpartition(".")[2].lower()
        fields["parameters"] = " ".join(code.get_text() for code in content.select(".parameter"))
        heading.name = "h1"
        del heading["id"]
    elif not address.startswith(FOR_EXPERTS):
        fields["subject"] = fields["title"]
        fields["summary"] = content.select_one(".description").get_text()
    tags = "".join(
        f'<meta data-pagefind-meta="{field}[content]" content="{escape(value)}">'
        for field, value in fields.items()
    )
    return address, f"<html><head>{tags}</head><body>{content}</body></html>"


def records(site):
    """The address and the HTML of each record."""
    for path in sorted(site.rglob("*.html")):
        address = path.relative_to(site).as_posix()
        main = prose(path)
        if address in REFERENCES:
            for entry in reversed(main.select("section")):  # a class's methods before the class
                if entry.extract().find(["p", "table"]):  # more than a heading over other entries
                    yield record(f"{address}#{entry.find(id=True)['id']}", entry)
        yield record(address, main)


async def write_index(site):
    (site / "search.json").unlink(missing_ok=True)  # Quarto writes its own index even when unused
    config = IndexConfig(output_path=str(site / "pagefind"), force_language="en")
    async with PagefindIndex(config=config) as index:
        for address, content in records(site):
            await index.add_html_file(url=address, content=content)


if os.environ.get("QUARTO_PROJECT_RENDER_ALL"):  # not when it renders only the README
    asyncio.run(write_index(Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"])))
