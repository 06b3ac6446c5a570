"""What a reviewer reads in the report can be worked out again, from the page and the rows."""

import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsing import check_in_a_browser
from bs4 import BeautifulSoup
from made_up_tables import loans
from scipy.special import expit

import kddnb
from kddnb import Ranker, auc, brier_score, gini, ks_statistic, load, save, write_report

SETTINGS = {"monotone": {"debt": 1, "years": "auto"}, "special": {"years": [999]}}


class Page:
    def __init__(self, path):
        self.soup = BeautifulSoup(Path(path).read_text(encoding="utf-8"), "html.parser")
        self.text = " ".join(self.soup.body.get_text(" ").split())

    def number(self, before):
        return float(re.search(rf"{before} ([-+]?\d+\.\d+)", self.text)[1])

    def table(self, heading):
        """The first table after a heading, by its first column."""
        names = [h for h in self.soup(["h2", "h3", "h4"]) if h.text.split(": odds")[0] == heading]
        head, *lines = ([c.text for c in row] for row in names[0].find_next("table")("tr"))
        return pd.DataFrame(lines, columns=head).set_index(head[0])


def numbers(cells):
    return pd.to_numeric(cells.str.replace(r"[,%]", "", regex=True), errors="coerce").to_numpy()


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    X, y = loans(4_000, 0)
    save(Ranker(random_state=7, **SETTINGS).fit(X.drop(columns="region"), y), folder / "m.json")
    ranker, (X, y) = load(folder / "m.json"), loans(1_500, 1)
    X = X.assign(debt=X.debt.clip(2)).set_axis(X.index[::-1])
    write_report(ranker, X, y.to_numpy(), folder / "r.html", breakdown="region")
    return Page(folder / "r.html"), ranker, X, y.to_numpy(), ranker.rank(X).score.to_numpy()


def test_gini_ks_and_brier_lie_in_their_intervals(reviewed):
    page, _, _, y, score = reviewed
    for name, metric in {"Gini": gini, "KS": ks_statistic, "Brier score": brier_score}.items():
        found = re.search(rf"{name} (\S+) 95% interval (\S+) to (\S+)", page.text)
        estimate, low, high = map(float, found.groups())
        assert estimate == round(metric(y, score), 3) and low < estimate < high
        draws = np.random.default_rng(0).integers(len(y), size=(400, len(y)))
        plain = np.quantile([metric(y[rows], score[rows]) for rows in draws], [0.025, 0.975])
        assert high - low == pytest.approx(np.ptp(plain), rel=0.2)


def meets(case, cells):
    """Which `cells` a line of an effect's table is about."""
    if cells.dtype.kind == "O":
        return cells.fillna("(missing)").isin(case.split(", "))
    if case == "(missing)" or case.endswith(" (special)"):
        return cells.isna() if case == "(missing)" else cells == float(case.split()[0])
    low, high = re.search(r"over (\S+)", case), re.search(r"up to (.+)", case)
    ends = float(low[1]) if low else -np.inf, float(high[1]) if high else np.inf
    return cells.between(*ends, inclusive="right") & (cells != 999)


def cells_of(name, X):
    """A column, or a ratio or difference of two."""
    return X[name] if name in X else X.eval(name.replace("−", "-")).replace(np.inf, np.nan)


def test_every_score_and_count_follows_from_the_page(reviewed):
    page, ranker, X, y, score = reviewed
    assert len(ranker.segments_) == 1
    total = np.full(len(X), page.number("the intercept,"))
    for name in ranker.formulas().index[1:]:
        lines, columns = page.table(name), [cells_of(part, X) for part in name.split(" × ")]
        met = np.array([np.all([*map(meets, c.split("; "), columns)], 0) for c in lines.index])
        total += numbers(lines["Effect"]) @ met
        with np.errstate(all="ignore"):
            rate, woe = (
                met[:, y].sum(1) / met.sum(1),
                np.log(met[:, y].mean(1) / met[:, ~y].mean(1)),
            )
        assert numbers(lines["Count"]).tolist() == met.sum(1).tolist()
        np.testing.assert_allclose(numbers(lines["Rate"]), 100 * rate, atol=0.051)
        np.testing.assert_allclose(
            numbers(lines["WoE"]), np.where(np.isinf(woe), np.nan, woe), atol=0.0051
        )
    np.testing.assert_allclose(expit(total), score, atol=0.001)
    assert "999 (special)" in page.table("years").index


def test_the_worked_row_adds_up_to_its_score(reviewed):
    page, _, X, _, score = reviewed
    row = int(re.search(r"labelled row ([\d,]+),", page.text)[1].replace(",", "")) - 1
    lines = page.table("How a score is worked out")
    *parts, total = numbers(lines["Adds"])
    assert sum(parts) == pytest.approx(total, abs=0.004)
    assert expit(total) == pytest.approx(score[row], abs=0.001)
    assert lines["Its value"]["job"] == X.job.iloc[row]


def test_effects_are_titled_by_the_measure_that_orders_them(reviewed):
    sizes = list(map(float, re.findall(r"odds vary (\S+)-fold", reviewed[0].text)))
    assert len(sizes) == len(reviewed[1].formulas()) - 1 and sizes == sorted(sizes, reverse=True)


def test_the_printed_cut_offs_give_the_printed_rates(reviewed):
    page, _, _, y, score = reviewed
    lines = page.table("Cut-offs")
    accepted = score < np.array([*map(float, lines.index)])[:, None]
    assert len(lines) > 8
    assert list(lines["Share accepted"]) == [f"{rows.mean():.1%}" for rows in accepted]
    assert list(lines["Bad rate of accepted"]) == [f"{y[rows].mean():.1%}" for rows in accepted]


def test_results_by_a_column_that_is_no_feature(reviewed):
    page, _, X, y, score = reviewed
    lines = page.table("Results by region")
    assert "does not use this column" in page.text and len(lines) == 3
    for name, line in lines.iterrows():
        rows = (X.region.fillna("(missing)") == name).to_numpy()
        assert (line["Count"], line["Rate"]) == (str(rows.sum()), f"{y[rows].mean():.1%}")
        assert line.iloc[-1].startswith(f"{auc(y[rows], score[rows]):.3f} (")


def test_the_psi_is_that_of_the_training_scores_deciles(reviewed):
    page, ranker, _, _, later = reviewed
    before = ranker.rank(loans(4_000, 0)[0]).score
    edges = np.unique(np.quantile(before, np.arange(1, 10) / 10, method="inverted_cdf"))
    p, q = (np.bincount(np.searchsorted(edges, frame)) / len(frame) for frame in (before, later))
    psi = page.number("of the score is")
    assert psi == pytest.approx(((p - q) * np.log(p / q)).sum(), abs=0.002) and psi > 0.02


def test_the_record_and_the_constraints(reviewed):
    page, ranker, *_ = reviewed
    lines = page.table("For the record")["Value"]
    assert (date.today() - date.fromisoformat(lines["Report written"][:10])).days in (0, 1)
    assert (lines["Seed"], lines["Fitted by version"]) == ("7", kddnb.__version__)
    assert lines["Training data's fingerprint"] == ranker.model_.origin["fingerprint"]
    assert "As asked, no row's score ever falls as debt rises" in page.text
    assert "picked from the data, no row's score ever rises as years rises" in page.text
    assert "rows with default = True" in page.text and ranker.reason_codes_["debt"] in page.text


def test_a_card_is_shown_worked_and_cut_in_points(tmp_path):
    ranker, (X, y) = Ranker("card", **SETTINGS).fit(*loans(1_500, 0)), loans(600, 1)
    write_report(ranker, X, y, tmp_path / "r.html")
    page, card = Page(tmp_path / "r.html"), ranker.points()
    shown = page.table("The card")
    assert list(shown["When"]) == list(card["when"])
    assert list(numbers(shown["Points"])) == list(card["points"])
    totals = np.round(600 - 20 * np.log2(50 * np.exp(ranker.decision_function(X))))
    row = int(re.search(r"labelled row (\d+),", page.text)[1]) - 1
    base, *parts, total = numbers(page.table("How a score is worked out")["Points"])
    assert base == card["points"][0] and base + sum(parts) == total == totals[row]
    cuts = page.table("Cut-offs")["Share accepted"]
    assert len(cuts) > 4 and list(cuts) == [f"{(totals >= int(c)).mean():.1%}" for c in cuts.index]


@pytest.fixture(scope="module")
def revised(tmp_path_factory):
    """A revised card's report on its own training rows."""
    X, y = loans(1_500, 0)
    X = X.assign(loan=[f"L{i}" for i in X.index])
    card = Ranker("card", id="loan", cv=2, **SETTINGS).fit(X, y)
    card = card.revise(X, y, edges={"debt": [1, 4]}, note="<b>policy</b>")
    path = tmp_path_factory.mktemp("revised") / "r.html"
    write_report(card, X, y, path, value=10, cost=2, top=300)
    return Page(path), path, card, X, y, card.rank(X)


def test_it_opens_with_the_drivers_and_lists_the_changes(revised):
    page, path, card, X, y, _ = revised
    assert page.soup.h2.text == "What drives the score" and "contact" not in page.text.lower()
    high, low = y[X.job == "sales"].mean(), y[X.job != "sales"].groupby(X.job).mean().min()
    assert f"is sales, {high:.0%} of rows have default = True" in page.text
    assert re.search(rf"is (office|a job[^,]*), {100 * low:.{int(low < 0.1)}f}%", page.text)
    assert "The rate rises as debt rises" in page.text
    (change,) = card.revisions_.itertuples()
    assert f"<b>policy</b> Held-out AUC {change.auc_before:.4f} before" in page.text
    assert f"their own AUCs average {change.auc_after:.3f}" in page.text
    check_in_a_browser(path, n_images=4)


def test_cut_offs_counts_and_the_worked_row_are_those_of_the_printed_card(revised):
    page, _, _, X, y, ranks = revised
    for cut, line in page.table("Cut-offs").iterrows():
        accepted = ranks.points >= int(cut)
        shown = line["Share accepted"], line["In training"]
        assert shown == (f"{accepted.mean():.1%}", f"{y[accepted].mean():.1%}")
    line, rows = page.table("The card").set_index("When").loc["> 1 and <= 4"], X.debt.between(2, 4)
    assert (line["Count"], line["Rate"]) == (str(rows.sum()), f"{y[rows].mean():.1%}")
    row = int(re.search(r"the row whose loan is L(\d+)", page.text)[1])
    assert int(page.table("How a score is worked out")["Points"]["Total"]) == ranks.points[row]


def test_the_count_the_share_and_the_threshold_pick_one_list_within_the_top(revised):
    page, *_, ranks = revised
    words = r"Refuse (\d+) the top (\S+)% of these 1,500 rows: (\d+) points or fewer"
    count, share, points = map(float, re.search(words, page.text).groups())
    assert 150 < count == np.ceil(15 * share) == (ranks.points <= points).sum() <= 300
    assert f"--top {count:.0f} " in page.text


def test_a_pair_of_many_levels_is_listed_in_full(tmp_path):
    rng = np.random.default_rng(0)
    kind, x = rng.integers(0, 30, 9_000), rng.integers(0, 4, 9_000)
    X = pd.DataFrame({"kind": [f"kind{k}" for k in kind], "x": x})
    y = rng.logistic(size=9_000) < np.where(kind % 2, 1, -0.5) * (x - 1)
    ranker = Ranker(cv=2).fit(X[:8_000], y[:8_000])
    write_report(ranker, X[8_000:], y[8_000:], tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    (name,) = [name for name in ranker.formulas().index if "×" in name]
    lists = {fold.summary.text: fold.p.text for fold in page.soup.select(".list")}
    exact, found = ranker.effect(*name.split(" × ")).stack(), page.table(name)
    assert "≈" not in page.text and lists and len(found) < len(exact) / 3
    for case, effect in zip(found.index, numbers(found["Effect"])):
        sides = dict(zip(name.split(" × "), case.split("; ")))
        levels = lists.get(sides["kind"], sides["kind"]).split(", ")
        values = exact[exact.index.get_level_values("kind").isin(levels)]
        assert levels == ["(any other)"] or set(
            values.round(3).eq(effect).groupby("kind").any()
        ) == {True}


def test_a_ratio_has_its_own_reason_and_its_own_lines(tmp_path):
    X, y = loans(1_500, 0)
    model = Ranker("card").fit(X[["debt", "years"]], y).model_
    features = [
        replace(feature, kind="ratio", columns=(0, 1)) if feature.columns == (0,) else feature
        for feature in model.additive.features
    ]
    ranker = Ranker.from_model(
        replace(model, by_class=[replace(model.additive, features=features)], preset="readable")
    )
    X, y = loans(300, 1)
    worst = ranker.reasons(pd.DataFrame({"debt": [15], "years": [2]}), 1, "up").iloc[0]
    assert worst.reason_1.endswith(": debt / years is 7.5")
    assert worst.code_1 == ranker.reason_codes_["debt / years"]
    write_report(ranker, X, y, tmp_path / "r.html")
    lines, ratios = Page(tmp_path / "r.html").table("debt / years"), cells_of("debt / years", X)
    assert list(numbers(lines["Count"])) == [meets(case, ratios).sum() for case in lines.index]


def test_the_fingerprint_follows_the_cells_and_not_their_order():
    def fingerprint(X, y):
        return Ranker().fit(X, y).model_.origin["fingerprint"]

    X, y = loans(60, 0)
    assert fingerprint(X, y) == fingerprint(X[::-1], y[::-1])
    assert fingerprint(X, y) != fingerprint(X.replace({"job": {"sales": "shop"}}), y)


def test_a_breakdown_column_never_reaches_the_copies_that_are_tested(tmp_path):
    X, y = loans(300, 0)
    ranker = Ranker().fit(X[["job"]], y)
    write_report(ranker, X[["job"]].assign(leak=y), y, tmp_path / "r.html", breakdown="leak")
    page = Page(tmp_path / "r.html")
    assert page.number("AUC") < 0.8 and set(page.table("Results by leak").iloc[:, -1]) == {
        "too few"
    }


@pytest.mark.parametrize("kind", ["classes", "segments"])
def test_a_model_of_format_1_says_what_it_lacks(kind, tmp_path):
    path = Path(__file__).parents[1] / "released" / f"format-1-{kind}.json"
    ranker, X = load(path), pd.read_csv(path.with_suffix(".csv"))
    write_report(ranker, X, np.resize(ranker.classes_, len(X)), tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert "too old to hold its training scores" in page.text and "not recorded" in page.text
    row, shown = re.search(r"labelled row (\d+),.*? (\S+) Effects All", page.text).groups()
    assert float(shown) == pytest.approx(X.expected[int(row) - 1], abs=0.001)
