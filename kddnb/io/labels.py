"""Labels and ids as people type them, and outcomes that come later.

Labels are equal if they differ only by case or spell the same number, or the rarest misspelling
would become the positive class. A marker such as ? or NULL is no label, if two classes remain
without it. "none" is a marker only beside numbers, or yes and no.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from kddnb.data.columns import level_text, level_value
from kddnb.data.spelling import MISSING_WORDS, is_missing_word, read_number
from kddnb.data.tables import as_frame
from kddnb.data.target import id_texts, shared_ids


def _meaning(text: str) -> Decimal | str:
    value = level_value(read_number(text, ".") or read_number(text, ",") or text)
    return text.casefold() if value is None else value


def _label(text: str, meaning: Decimal | str, all_numbers: bool) -> Any:
    if isinstance(meaning, str) or not all_numbers:
        return text
    if text.lower() in ("true", "false"):
        return bool(meaning)
    return int(meaning) if abs(meaning) < 2**53 and meaning == int(meaning) else float(meaning)


def tidy_labels(texts: pd.Series) -> pd.Series:
    """One value for each class of a column of text, and NaN where a row has no label."""
    meanings = {text: _meaning(text) for text in texts.value_counts().index}  # commonest first
    real = {meaning for meaning in meanings.values() if meaning not in MISSING_WORDS}
    if not all(isinstance(meaning, Decimal) or meaning in ("yes", "no") for meaning in real):
        real |= {"none"} & set(meanings.values())
        real |= set(meanings.values()) if len(real) < 2 else set()
    all_numbers = all(isinstance(meaning, Decimal) for meaning in real)
    labels = {
        m: _label(text, m, all_numbers) for text, m in reversed(meanings.items()) if m in real
    }
    spelt = pd.Series({text: labels.get(m, np.nan) for text, m in meanings.items()}, dtype=object)
    return texts.astype(object).map(spelt).astype(object)


def as_classes(labels: pd.Series, classes: Sequence[Any]) -> pd.Series:
    """`labels` in a model's own spelling."""
    exact = {level_text(label): label for label in classes}
    known = {_meaning(text): label for text, label in exact.items()}
    texts = {label: level_text(label) for label in labels.unique()}
    found = {label: exact.get(text, known.get(_meaning(text))) for label, text in texts.items()}
    if unknown := sorted(repr(texts[label]) for label, match in found.items() if match is None):
        raise ValueError(
            f"The model does not know the label {', '.join(unknown[:12])}. "
            f"Its classes are {', '.join(map(repr, exact))}."
        )
    return labels.map(found)


def read_ids(cells: pd.Series) -> pd.Series:
    """Ids, missing where the file has a marker such as NULL."""
    distinct = cells.dropna().unique()
    return cells.mask(cells.isin(distinct[is_missing_word(list(distinct))]))


def _id_texts(ids: pd.Series) -> pd.Series:
    positions, texts = id_texts(ids)
    return pd.Series(texts[positions], ids.index, object)


def outcomes_by_id(outcomes: pd.DataFrame, id: str, target: str, place: str = "row") -> pd.Series:
    """The labels of `outcomes`, indexed by id. Two that disagree about one id are refused."""
    labels = tidy_labels(outcomes[target].astype(object).map(level_text, na_action="ignore"))
    rows = pd.DataFrame({"id": _id_texts(outcomes[id]), "label": labels}).dropna()
    first = ~rows.duplicated()
    if (again := rows["id"][first].duplicated()).any():
        line, name = again.idxmax(), rows["id"][first][again].iloc[0]
        raise ValueError(f"{place} {line}: {name!r} has a second, different outcome.")
    given = outcomes[target][labels.notna() & _id_texts(outcomes[id]).notna()]
    return given[first].set_axis(rows["id"][first]).rename_axis(id)


def joined_labels(
    table: pd.DataFrame, outcomes: pd.Series, id: str, target: str
) -> tuple[pd.Series, bool]:
    """Each row's outcome, or else its own label; and whether any row has an outcome."""
    asked, known = shared_ids([table[id], outcomes.index.to_series()])
    labels = pd.Series(asked, table.index).map(outcomes.set_axis(known)).astype(object)
    return labels.fillna(table[target]) if target in table else labels, bool(labels.notna().any())


def join_outcomes(table: Any, outcomes: Any, id: str, target: str) -> pd.DataFrame:
    """A table with the labels that came later, matched by id and never by position.

    - `table`: the rows that were scored.
    - `outcomes`: rows with an id and a label, in any order.
    - `id`, `target`: the names of those two columns.

    A row without an outcome keeps its own label, or has none: it is not taken for a negative.
    """
    table, outcomes = as_frame(table), as_frame(outcomes).reset_index(drop=True)
    if absent := ({id, target} - set(outcomes)) | ({id} - set(table)):
        raise ValueError(
            f"Both tables need the id, and the outcomes a label: {min(absent)!r} is absent."
        )
    labels, matched = joined_labels(table, outcomes_by_id(outcomes, id, target), id, target)
    if not matched:
        raise ValueError(f"No {id!r} of the table has an outcome. Are the ids written alike?")
    return table.assign(**{target: labels.infer_objects()})
