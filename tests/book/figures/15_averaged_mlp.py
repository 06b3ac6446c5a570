"""What the chapter on neural networks says of its figures, and that its fine print is complete."""

assert together[-1] > max(alone) and together[-1] > np.mean(alone) + 0.003
assert abs(versus.difference["auc"]) < 0.002 and versus.low["auc"] < 0 < versus.high["auc"]

wider = grid.loc[30, 400] - grid.loc[1, 400]
assert min(wider.appetency, wider.upselling) > 0.05 > wider.churn

assert (scores.ours - scores.paper).idxmax() == "Up-selling"
assert scores.ours["Score"] > scores.paper["Score"]
assert (by_width.max() - by_width.min()).max() < 0.01

assert np.allclose(shapes["bump"], shapes["swapped"]) and np.ptp(shapes["mean of weights"]) == 0
assert errors["forgetful"] > 1_000 * errors["right"]
assert gain < 0.001 < (together[-1] - np.mean(alone)) / 2


def as_numbers(training, rows):
    """The fold "From a messy table to numbers"."""
    columns = []
    for name, known in training.items():
        if pd.api.types.is_numeric_dtype(known):
            fill = known.mode().min() if known.nunique() < 10 else known.mean()
            columns.append(rows[name].fillna(fill))
        else:
            commonest = known.value_counts().sort_index().nlargest(20).index
            columns += [rows[name] == level for level in sorted(commonest)]
        if known.isna().any():
            columns.append(rows[name].isna())
    return np.column_stack(columns).astype(float)


def as_inputs(training, rows):
    seen = as_numbers(training, training)
    scale = [np.ptp(column) if len(set(column)) == 2 else column.std() for column in seen.T]
    return np.clip((as_numbers(training, rows) - seen.mean(axis=0)) / scale, -5, 5)


# The whole credit table, with its categories and missing values, under the default settings.
sortable = []
for kind in (X.select_dtypes("number"), X.select_dtypes(exclude="number")):
    cells = {
        name: column.to_numpy(float)
        if pd.api.types.is_numeric_dtype(column)
        else pd.factorize(column, sort=True)[0]
        for name, column in kind.items()
    }
    sortable += sorted(cells.values(), key=lambda column: -len(np.unique(column[y == 1])))
order = np.lexsort([-y, *sortable[::-1]])[np.random.default_rng(0).permutation(len(y))]
seed = np.random.RandomState(0).randint(2**31 - 1, size=10)[0]
network = plain_train(as_inputs(X, X)[order], y.to_numpy()[order], seed)
assert np.allclose(plain_average([network], as_inputs(X, X_new))[:, 1], gentle[0], atol=1e-4)
