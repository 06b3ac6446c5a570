"""Rewrite Quarto's search index: a record for each heading, holding its prose and no code.

Quarto runs this after it has rendered the site. `search.js` ranks the records.
"""

import json
import os
import re
from pathlib import Path

from bs4 import BeautifulSoup

FIRST = re.compile(r"[^/]+$|guides/|site/")  # the course, the guides and both references
NOT_PROSE = "header, script, style, summary, pre, .dataframe, annotation, math[display=block]"
BLOCKS = ["p", "li", "td", "th"]


def words(element):
    return " ".join(element.get_text().split()) if element else ""


def take_prose(element):
    """The prose of a page or section, and the functions or parameters that it defines."""
    code = "\n".join(cell.get_text() for cell in element.select("details[open] pre"))
    defined = re.findall(r"^(?:def|class) (\w+)", code, flags=re.M)
    defined += [words(parameter) for parameter in element.select("code.parameter")]
    for unwanted in element.select(NOT_PROSE):
        unwanted.extract()
    for block in element.find_all(BLOCKS):
        block.append(" ")
    return {"text": words(element.extract()), "defines": defined}


def records(site, href):
    html = (site / href).read_text(encoding="utf-8")
    main = BeautifulSoup(html[html.index("<main") : html.index("</main>")], "html.parser")
    page = {"title": words(main.select_one("h1")), "first": bool(FIRST.match(href))}
    summary = words(main.select_one(".description"))
    sections = []
    for section in reversed(main.select("section[id]")):  # inner ones first, so none is told twice
        heading = words(section.find(re.compile(r"h\d")).extract())
        link = f"{href}#{section['id']}"
        sections.append(page | {"href": link, "section": heading} | take_prose(section))
    opening = page | {"href": href, "section": "", "summary": summary} | take_prose(main.main)
    return [opening, *reversed(sections)]


def rewrite(site):
    index = site / "search.json"
    crumbs = {}
    for record in json.loads(index.read_text(encoding="utf-8")):
        crumbs[record["href"].partition("#")[0]] = record.get("crumbs", [])
    sidebar = BeautifulSoup((site / "index.html").read_text(encoding="utf-8"), "html.parser")
    in_order = [link["href"].removeprefix("./") for link in sidebar.select(".sidebar-link[href]")]
    in_order.sort(key=lambda href: "/" in href)  # among equal matches, the course comes first
    found = []
    for href in dict.fromkeys(in_order):
        found += [record | {"crumbs": crumbs.get(href, [])} for record in records(site, href)]
    index.write_text(json.dumps(found, ensure_ascii=False), encoding="utf-8")


if os.environ.get("QUARTO_PROJECT_RENDER_ALL"):  # not when it renders only the README
    rewrite(Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]))
