"""What chapter 20 says of its figures."""

by_level, by_group = encodings.itertuples()
assert by_group.columns < by_level.columns / 2 and by_group.AUC < by_level.AUC + 0.005
assert len(loans.select_dtypes(exclude="number").columns) == 5 and loans.addr_state.nunique() == 50

assert len(sizes) == 10 and sizes.ours.equals(sizes.paper)
extra = found.groups - found.paper
states = found.column.str.startswith("state")
assert extra[states].abs().max() <= 1 and extra[~states].min() > 5

assert merged.shape == (108, 1) and merged.all(axis=None)
assert np.allclose(four_times, once / 2)
