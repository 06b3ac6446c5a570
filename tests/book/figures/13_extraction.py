"""What the chapter on feature engineering says of its figures."""

assert rate[-30] > 0.35 and rate.drop(-30).max() < 0.1
assert (round(information, 3), round(G, 2), round(ratio, 3)) == (0.060, 12.07, 0.121)
assert [round(plain_entropy(block), 3) for block in counts] == [0.693, 0.377]

assert extractor.indicators_.query("`class` == 'upselling'")["feature"].iloc[0] == "balance = -30"
assert after > before + 0.05

of_bad = found[found["class"] == "bad"]["feature"]
assert {"Seniority ≤ 2", "Job = partime", "Assets ≤ 2000"} <= set(of_bad)
assert of_bad.str.contains(" = ").sum() == 3
assert (gained["low"] < 0).all() and (gained["high"] > 0).all()

leaders = indicators.groupby(["split", "class"]).head(1)
assert leaders["feature"].str.startswith("Var126").all()
upselling = indicators[indicators["class"] == "upselling"].groupby("split").head(2)
assert set(upselling["feature"]) == {"Var126 = -30", "Var126 ≤ -30"}
assert real["gain"].idxmin() == "boosted stumps" and real["gain"].idxmax() == "linear SVM"
assert (real["gain"].drop("boosted stumps") > 0.015).all()

assert round(plain_information(alone), 3) == 0.5
assert round(gain_ratio(alone), 3) == 0.109 < gain_ratio(counts)
assert (X["balance"] % 2 == 0).all()
assert ((stumps["≤ -30"] - stumps["≤ -32"]) == (balance == -30)).all()
assert towns[300].shape[1] == 10 * towns[30].shape[1] and towns[30].nnz < towns[300].nnz == len(X)
