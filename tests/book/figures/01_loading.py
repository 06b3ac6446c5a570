"""What chapter 1 says of its figures."""

applicants, lending = looks["credit_data"], looks["lending_club"]
assert round(lending["% positive"]) == 5 and round(lending["rows"] / applicants["rows"]) == 2
assert lending["positives"] < applicants["positives"] / 2
assert credit.Income.iloc[27:32].isna().any()
assert 2 < bad_rates["missing"] / bad_rates["known"] < 2.4

assert may.bill[1] == 1101.5 and may.joined[2] == pd.Timestamp("2007-01-02")
assert may.id[0] == "007" and may.isna().sum().sum() == 2
assert leaks["groups"] == 0 and 0.5 < leaks["customers"] < leaks["rows"]

assert tables.rows["KDD sample"] == 23_507 and tables.loc["UCSD hard", "columns"] == 18
assert tables["missing, % of cells"].round(-1).tolist() == [70, 0, 0]
assert classes["% of weight"].drop(["none", "0"], level="class").max() < 8
assert abs(sample.weight.sum() - 50_000) < 1
assert parts.positives["rest"] > parts.positives["first"]
assert parts.rows["rest"] < parts.rows.sum() / 20

assert round(lost["rows"], 2) == 0.09 and 1.8 < lost["positives"] / lost["rows"] < 2.2
assert five.tolist() == [0, 0, 0, 0, 0]
assert shares["the sample"] > 2 * shares["all rows"]
assert np.isclose(shares["the sample, weighted"], shares["all rows"])
first, rest = parts.positives / parts.rows
assert 18 < rest / first < 24
