"""What the chapter on MVR imputation says of its figures."""

# By hand
assert [plain_category(column, 3) for column in X.T] == ["complete", "A", "C"]
assert by_plain.tolist() == [0, 1, 2, 2, 2, 2, 2, 11, 11, 11, 11, 11, 12, 13, 13]
assert plan["category"].tolist() == ["complete", "C", "A", "single", "empty"]
assert plan.loc[["visits", "sex"], "mvr"].tolist() == [0.5, 3]
assert list(small_filled) == ["age", "visits", "sex", "ticked is missing"]

# The made-up customers
assert set(imputer.plan_["category"]) == {"complete", "few gaps", "A", "B", "C"}
assert skills.loc["paid"].idxmax() == "fiml" and skills.loc["discount"].idxmax() == "tree"
assert imputer.plan_.at["discount", "method"] == "fiml" and skills.at["discount", "mvr"] < 0.2
assert MVRImputer().fit(train).plan_.at["discount", "method"] == "tree"

# The applicants
assert list(credit_plan.query("category != 'few gaps'").index) == ["Income"]
assert compared.at["MVR", "low"] < 0 < compared.at["MVR", "high"]
assert compared.drop("MVR").eval("low > 0 and 0.008 < difference < 0.01").all()

# The contest
assert (real_plan["missing"] > 0.9).mean() > 0.5 and (real_plan["category"] == "C").mean() > 0.5
assert (real_plan["category"] == "A").sum() < 37
for_stumps, for_svm = worth["difference"]
assert in_paper < -0.01 and -0.005 < for_stumps < 0 < for_svm < 0.01
assert (worth["difference"].abs() < worth["±"]).all()

# The answers
assert list(reached.values()) == ["C", "B", "B", "A"]
assert unlabelled.at["visits", "method"] == "tree" and np.isnan(unlabelled.at["visits", "skill"])
assert silent_plan.at["visits", "method"] == "tree"
