"""The parts of the report's page, and a scorecard's sheet. Their HTML and CSS are in `templates`.

A page is one file with no script, font or link. The table's own text stays harmless: templates
escape every value, pictures are images, and the security policy forbids scripts and requests. A
picture is an SVG whose text the browser draws, so any alphabet appears. It is drawn as narrow as a
phone, and its title is handed to the page, where it can wrap.
"""

import base64
import io
import math
import os
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kddnb._runtime import Array
from kddnb._style import STYLE
from kddnb.additive.fitted import Model
from kddnb.additive.scorecard import Scale, points_table
from kddnb.io.files import replacing
from kddnb.io.outputs import check_replaces_own


def picture(
    draw: Callable[[Axes], object], width: float = 3.7, height: float = 2.9
) -> dict[str, str]:
    """The `src` of an image of what `draw` puts on its axes, and as its `alt`, their title."""
    svg = io.BytesIO()
    style = STYLE | {"svg.fonttype": "none", "svg.hashsalt": "kddnb", "font.size": 10.5}
    style |= {"axes.formatter.useoffset": False, "axes.formatter.limits": (-9, 15)}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((width, height))
        draw(ax := figure.add_subplot())
        alt = ax.get_title("left").replace("\n", ": ").replace(r"\$", "$")
        ax.set_title("")
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return {
        "src": f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}",
        "alt": alt,
    }


class Cells(NamedTuple):
    """One column of a table."""

    head: str
    texts: list[str]
    kind: str  # "words", "figures", or "ranges": figures that may wrap
    bars: list[str] | None = None  # as CSS


def words(head: str, cells: Iterable[object], most: int = 200) -> Cells:
    """A column of text, each cell cut after `most` letters."""
    texts = [text if len(text) <= most else f"{text[: most - 1]}…" for text in map(str, cells)]
    return Cells(head, texts, "words")


def figures(head: str, cells: Iterable[Any], form: str) -> Cells:
    """A column of numbers in the format `form`, with a dash for NaN."""
    return Cells(head, ["–" if np.isnan(cell) else format(cell, form) for cell in cells], "figures")


def table_of(frame: pd.DataFrame, first: str, heads: dict[str, tuple[str, str]]) -> list[Cells]:
    """The index of `frame`, and each of its columns that `heads` gives a heading and a format."""
    rest = [
        figures(head, frame[name], form) for name, (head, form) in heads.items() if name in frame
    ]
    return [words(first, frame.index), *rest]


def with_bars(column: Cells, values: Array, low: float, high: float) -> Cells:
    """`column` with bars for `values`, on a scale from `low` to `high` that includes zero."""
    bars = []
    for value in np.nan_to_num(values).tolist():
        start, stop = ((end - low) / (high - low or 1) for end in sorted([0, value]))
        color = "size" if low == 0 else "up" if value > 0 else "down"
        bars.append(f"--a:{start:.1%};--b:{stop:.1%};--c:var(--{color})")
    return column._replace(bars=bars)


class Wording(NamedTuple):
    """What to call all the rows and the positive ones, and what is done to the top."""

    rows: str
    positives: str
    event: str  # as in "40% of customers churn"
    verb: str
    done: str
    noun: str


_ACTIONS = {
    "contact": ("contact", "contacted", "contact"),
    "refuse": ("refuse", "refused", "refusal"),
}
_CREDIT = (
    r"(?<![a-z])(bad(?![a-z])|default|delinq|dlq|arrears|charged?.?off|writ\w+.off|repa[iy]d?\b)"
)


def choose_wording(phrase: str | None, action: str | None, target: str, label: object) -> Wording:
    """The words of a `phrase` such as "customers who churn", or else of the target and label."""
    if phrase is not None and not isinstance(phrase, str):
        raise TypeError(f"wording is a phrase, such as 'customers who churn', not {phrase!r}.")
    clues = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f"{phrase} {target} {label}").lower()
    action = action or ("refuse" if re.search(_CREDIT, clues) else "contact")
    if action not in _ACTIONS:
        raise ValueError(f"`action=` must be 'contact' or 'refuse', not {action!r}.")
    if not (phrase := (phrase or "").strip()):
        fact = f"{target or 'label'} = {label}"
        return Wording("rows", f"rows with {fact}", f"have {fact}", *_ACTIONS[action])
    rows, *rest = re.split(r"\s+(who|whose|that|which|with|where)\s+", phrase, maxsplit=1)
    event = rest[1] if rest and rest[0] in ("who", "that", "which") else f"are {phrase}"
    return Wording(rows if rest else "rows", phrase, event, *_ACTIONS[action])


def _pieces(text: str) -> list[str]:
    """`text`, cut at the joints of its words if any is too long for a phone's table."""
    return re.split(r"(?<=\w[/_.])(?=[^\W\d])", text) if re.search(r"\S{16}", text) else [text]


def _jointed(text: str) -> Markup:
    return Markup("<wbr>").join(_pieces(text))


def _long(text: str) -> str:
    """The class of a cell in which a word must break even so."""
    return " long" if re.search(r"\S{16}", " ".join(_pieces(text))) else ""


def render(template: str, **values: Any) -> str:
    """A page, whose empty `nav` comes to list its sections. Every text is escaped."""
    jinja = Environment(
        loader=PackageLoader("kddnb.deploy"), autoescape=True, undefined=StrictUndefined
    )
    jinja.filters.update(jointed=_jointed, long=_long)
    html, links = jinja.get_template(template).render(**values), ""
    for k, head in enumerate(re.findall("<h2>(.*?)</h2>", html) if "<nav>" in html else []):
        html = html.replace(f"<h2>{head}</h2>", f'<a id="part{k}"></a><h2>{head}</h2>')
        links += f'<li><a href="#part{k}">{head}</a></li>'
    return html.replace("<nav></nav>", f"<nav><b>Contents</b><ol>{links}</ol></nav>")


class Page:
    """A self-contained HTML page, which shows in a notebook."""

    def __init__(self, html: str) -> None:
        self.html = html

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file. It may replace another such page, but no other file."""
        check_replaces_own(path, "report")
        with replacing(path) as draft:
            draft.write_text(self.html, encoding="utf-8", errors="backslashreplace")

    def __repr__(self) -> str:
        return "<A kddnb report: save(path) writes it>"

    def _repr_html_(self) -> str:
        # The frame keeps the notebook's styles apart, and the base keeps links within the frame.
        html = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 42rem; border: 1px solid #ccc; box-sizing: border-box"
        return f'<iframe title="kddnb" style="{style}" srcdoc="{escape(html)}"></iframe>'


def _figure(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".")


def _chances(scale: Scale, lowest: float, highest: float) -> list[tuple[str, str]]:
    """Totals a doubling apart, from a chance of about 95% to 0.2%, as far as the card reaches."""
    evens = round(math.log2(scale.odds))
    totals = scale.base + scale.double * (np.arange(-4, 10) - evens)
    totals = totals[(totals > lowest - scale.double) & (totals < highest + scale.double)]
    if len(totals) == 0:
        totals = np.unique([lowest, highest])
    chances = [float(f"{100 * chance:.2g}") for chance in scale.probability(totals)]
    return [(_figure(total), f"{_figure(chance)}%") for total, chance in zip(totals, chances)]


def card_page(model: Model, scale: Scale, target: str | None = None) -> str:
    """The HTML of a card whose `target` has this name. Every text is escaped."""
    table = points_table(model, scale)
    base, by_column = table["points"][0], table[1:].groupby("column", sort=False)
    boxes = {
        name: list(zip(lines["when"], map(_figure, lines["points"]))) for name, lines in by_column
    }
    return render(
        "card.html",
        title=f"Points card for {target}" if target else "Points card",
        event=f"{target or 'the class'} is {model.pos_label}",
        base=_figure(base),
        boxes=boxes.items(),
        scale={name: _figure(value) for name, value in scale._asdict().items()},
        several=len(model.by_class) > 1,
        chances=_chances(scale, base, base + by_column["points"].max().sum()),
        rows=f"{model.profile.rows:,}",
    )
