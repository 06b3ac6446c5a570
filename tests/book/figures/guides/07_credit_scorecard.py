"""A code has its line, `REASON` earns nothing, April is noticed, and the real card leads."""

assert "code 999" in card.query("column == 'CLAGE'").when.tolist()
debts = card.query("column == 'DEBTINC'").set_index("when").points
assert debts.max() - debts["missing"] > 40
assert not revised.query("column == 'REASON'").points.any()
assert "Period 2025-04" in printed and "DEBTINC: " in printed

assert aucs["card"] - aucs["card with directions"] < 0.01 and aucs[:-1].min() > usual["auc"]
real = pd.read_csv(REAL_CARD)
best = real.loc[real.groupby("column").points.idxmax()].set_index("column").when
assert "missing" in best["DEROG"] and "missing" in best["JOB"]
assert review.auc["card"] > review.auc["optbinning"] and review.other_columns_moved["card"] == 0
