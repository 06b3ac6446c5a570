"""The real tables load as their publishers left them, and go through the command line."""

from contextlib import chdir

import pytest
from commands import figure, read_scores, refusal, run

from kddnb import Ranker, read_table

TAIWAN = "taiwan/default of credit card clients"
TABLES = {  # rows, columns, columns of numbers, and the last column
    "telco/Telco-Customer-Churn.csv": (7_043, 21, 4, "Churn"),
    "bank/bank-full.csv": (45_211, 17, 7, "y"),
    "adult/adult.data": (32_561, 15, 6, "c15"),
    "adult/adult.test": (16_281, 15, 6, "c15"),
    "hmeq/hmeq.csv": (5_960, 13, 11, "DEBTINC"),
    f"{TAIWAN}.csv": (30_000, 25, 25, "default payment next month"),
    "amazon/train.csv": (32_769, 10, 10, "ROLE_CODE"),
    "arff/credit.g.arff": (1_000, 21, 7, "class"),
    "arff/segment.arff": (2_310, 20, 19, "class"),
}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path):
    with chdir(tmp_path):
        yield


@pytest.mark.parametrize("name", TABLES)
def test_it_loads_with_no_option(real_data, name):
    table = read_table(real_data / name)
    assert (*table.shape, table.select_dtypes("number").shape[1], table.columns[-1]) == TABLES[name]


def test_taiwans_workbook_is_its_csv(real_data):
    assert read_table(real_data / f"{TAIWAN}.xlsx").equals(read_table(real_data / f"{TAIWAN}.csv"))


def test_telco_is_fitted_and_scored(real_data):
    table = real_data / "telco/Telco-Customer-Churn.csv"
    result = run(f"fit '{table}' --target Churn --id customerID --model m.json")
    assert figure(result, "Held-out AUC:") > 0.84
    run(f"score m.json '{table}' --out scores.csv")
    assert read_scores().customerID.tolist() == read_table(table).customerID.tolist()


def test_adults_test_file_is_scored_but_its_labels_are_not_guessed(real_data):
    train, test = (f"'{real_data}/adult/adult.{part}'" for part in ("data", "test"))
    run(f"fit {train} --target c15 --model m.json")
    run(f"score m.json {test} --keep c15 --top 10% --out scores.csv")
    assert len(best := read_scores()) == 1_629 and (best.c15 == ">50K.").mean() > 0.9
    assert "'>50K.'" in refusal(f"evaluate {test} --model m.json")


def test_adults_census_weight_is_no_code_and_its_query_is_short(real_data):
    table = read_table(real_data / "adult/adult.data")
    ranker = Ranker(drop="c15").fit(table, table["c15"])
    assert "c3 as a code" not in ranker.formulas().index
    assert len(ranker.to_sql("t", dialect="postgres").encode()) < 100_000
