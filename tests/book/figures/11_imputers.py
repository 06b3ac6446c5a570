"""What the chapter on missing values says of its figures."""

# The three mechanisms
too_low = mean_bill.rsub(mean_bill["truth"], axis=0)
by_mean, by_line = too_low["filled by the mean"], too_low["filled from usage"]
assert abs(by_mean["MCAR"]) < 0.3 and (by_line[["MCAR", "MAR"]].abs() < 0.3).all()
assert by_mean["MAR"] > 3 and by_mean["MNAR"] > by_line["MNAR"] > 2

# The applicants
assert applicants.Income.isna().sum() == 381 and groups.at["missing", "freelance"] > 0.5
assert groups.at["missing", "loan went bad"] > 2 * groups.at["known", "loan went bad"]
assert flagged.at["auc", "low"] > 0
assert np.allclose(real_skills.loc["Price"], 1 / 2, atol=0.03)
assert np.allclose(real_skills.loc["Income"], 1 / 7, atol=0.03)
assert numbers.corr()["Price"].drop("Price").idxmax() == "Amount"

# The line and the wave
assert skills["skill on the line"].idxmax() == "FIML" == skills["skill on the wave"].idxmin()

# The contest
assert plan["method"].value_counts(normalize=True)[["fiml", "tree"]].min() > 0.25

# The answers
after_fiml = recovered["mean after FIML"]
assert (recovered["mean of the known"] < after_fiml).all()
assert after_fiml[160] < 47 < after_fiml[195] < 49.7
assert filled.var() == 0.5 and filled.var() + V.item() == 1
