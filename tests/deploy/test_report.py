"""The report holds held-out figures, and opens in a real browser with nothing else."""

import base64
import re
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browsing import check_in_a_browser, new_page
from kernels import new_kernel
from made_up_tables import LEVELS, NAMES, every_feature
from real_tables import real_table

from kddnb import Ranker, auc, lift_at, make_customers, profit_curve, write_report
from kddnb.deploy.report import report_html, save_report


def words(path):
    html = re.sub(r"<[^>]*>", " ", path.read_text(encoding="utf-8").replace("<wbr>", ""))
    return " ".join(unescape(html).split())


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    path, (X, y) = tmp_path_factory.mktemp("report") / "report.html", every_feature(1_500, seed=1)
    ranker = Ranker().fit(*every_feature(6_000))
    texts = {"title": "</title><script>alert(1)</script>", "wording": "<i>buyers</i> who leave"}
    write_report(ranker, X, y, path, value=10, cost=4, breakdown=[NAMES["kind"], "code"], **texts)
    return path, y, ranker.rank(X)["score"]


@pytest.fixture(scope="module")
def small():
    customers = make_customers(1_500)
    X, y = customers.data[["bill", "town"]], customers.target
    return Ranker().fit(X, y), X, y


def test_the_figures_are_those_of_the_new_rows(hostile):
    path, y, score = hostile
    text, curve = words(path), profit_curve(y, score, 10, 4)
    best = curve.loc[curve["profit"].idxmax()]
    low, high = map(float, re.search(r"95% interval (\S+) to (\S+)", text).groups())
    assert f"AUC {auc(y, score):.3f}" in text and low < auc(y, score) < high < low + 0.1
    assert f"Lift in the top 20% {lift_at(y, score):.2f}" in text
    assert f"Contact {best['contacts']:,.0f} the top" in text
    assert f"Total profit {best['profit']:,.0f}" in text
    assert not re.search("refus|accept|bad rate", text, re.I)
    assert "Not used: empty (1): nothing" in text


def test_users_text_stays_text(hostile):
    html = hostile[0].read_text(encoding="utf-8")
    assert "<script" not in html and "<img src=x" not in html
    assert NAMES["shop"] in words(hostile[0]) and NAMES["z"] in words(hostile[0])
    images = [
        ElementTree.fromstring(base64.b64decode(s)) for s in re.findall(';base64,(.*?)"', html)
    ]
    assert not any(image.findall(".//{*}script") for image in images)
    assert {NAMES["shop"], NAMES["z"], LEVELS[2]} <= {t for i in images for t in i.itertext()}
    assert "<i>" not in html and "positives" not in words(hostile[0])


def test_a_laptop_and_a_phone_show_it_whole_and_offline(hostile):
    check_in_a_browser(hostile[0])


def test_a_notebook_shows_it_with_links_that_stay_inside(tmp_path, monkeypatch):
    code = """
import kddnb
made_up = kddnb.make_customers(1_000)
X, y = made_up.data[["contract"]], made_up.target
kddnb.Ranker(cv=2).fit(X[:600], y[:600]).report(X[600:], y[600:])"""
    shown = []
    with new_kernel(tmp_path, monkeypatch) as client:
        client.execute_interactive(code, output_hook=shown.append, timeout=600)
    (result,) = [message for message in shown if message["msg_type"] == "execute_result"]
    (tmp_path / "cell.html").write_text(result["content"]["data"]["text/html"], "utf-8")
    with new_page() as page:
        page.goto((tmp_path / "cell.html").as_uri())
        frame = page.frames[1]
        assert frame.inner_text(".drivers").startswith("Where contract is monthly")
        frame.click("nav >> text=For the record")
        assert frame.evaluate("scrollY") > 1_000 and frame.inner_text("h1") == "Ranking report"
        assert frame.evaluate("[...document.images].every(image => image.naturalWidth)")


def test_the_training_table_is_never_scored_by_its_own_model(small, tmp_path):
    ranker, X, y = small
    write_report(ranker, X[::-1], y[::-1], tmp_path / "r.html")
    text = words(tmp_path / "r.html")
    assert "1,500 rows in 5 folds" in text and "Add --value and --cost" in text
    assert float(re.search(r"AUC (0\.\d+)", text)[1]) < auc(y, ranker.rank(X)["score"]) - 0.01
    write_report(ranker, X[:700], y[:700], tmp_path / "r.html")
    assert "they are not held out" in words(tmp_path / "r.html")


def test_warnings_weights_and_hopeless_prices(small, tmp_path):
    ranker, new = small[0], make_customers(400, 1)
    X, weight = new.data.assign(bill=new.data["bill"] * 2), 1 + np.arange(400) % 3
    options = {"value": 1, "cost": 5, "sample_weight": weight, "groups": np.arange(400) // 2}
    write_report(ranker, X, new.target, tmp_path / "r.html", **options)
    text = words(tmp_path / "r.html")
    assert f"AUC {auc(new.target, ranker.rank(X)['score'], weight):.3f}" in text
    assert "'bill' differs from training" in text and "contact nobody" in text


def test_an_untested_model_with_nothing_in_it(tmp_path):
    ranker = Ranker("accurate", id="who")
    ranker.fit(pd.DataFrame({"x": 1, "who": range(200)}), np.arange(200) < 100)
    save_report(ranker, None, tmp_path / "r.html", value=2, cost=1)
    text = words(tmp_path / "r.html")
    assert "untested" in text and "drifts with row order" in text and "as the id (1): who" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value": 5}, "needs both"),
        ({"value": float("nan"), "cost": 1}, "value of a hit"),
        ({"value": 5, "cost": -1}, "cost of a contact"),
        ({"groups": [1, 2]}, "groups has 2"),
        ({"breakdown": "typo"}, "column 'typo'"),
        ({"breakdown": np.arange(2)}, "breakdown has 2"),
        ({"y": ["a", "b"] * 750}, "not among the labels"),
    ],
)
def test_bad_input_is_named_and_the_old_report_stays(small, tmp_path, options, message):
    (tmp_path / "r.html").write_text(old := report_html(small[0].model_, None), "utf-8")
    with pytest.raises(ValueError, match=message):
        write_report(small[0], small[1], path=tmp_path / "r.html", **{"y": small[2]} | options)
    assert (tmp_path / "r.html").read_text("utf-8") == old


def test_the_kdd_samples_report_is_small(real_data, tmp_path):
    X, y = real_table(real_data, "kdd09")
    new = np.arange(len(X)) % 5 == 0
    ranker = Ranker().fit(X[~new], y[~new])
    write_report(ranker, X[new], y[new], tmp_path / "r.html", value=50, cost=8)
    assert (tmp_path / "r.html").stat().st_size < 2_000_000
    check_in_a_browser(tmp_path / "r.html")
