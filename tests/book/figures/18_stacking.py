"""What the chapter on stacking says of its figures."""

assert auc(coin, flattering) > 0.7 and auc(coin, honest) < 0.56

assert (gains.xs("stumps", level=1)["low"] > 0).all()
over_tree = gains.xs("model tree", level=1)
assert over_tree["low"]["loans"] < 0 < over_tree["low"]["credit"] < 0.001
assert over_tree["gain"].between(0, 0.01).all()
assert one_split > 0.7

assert real["gain"]["no indicators", "model tree"] > 0.015
assert abs(real["gain"]["indicators", "model tree"]) < 0.003
assert (real["gain"].xs("stumps", level=1) > 0).all()

assert np.flatnonzero(~np.isclose(before, after)).tolist() == [2, 3]
assert trap["AUC"]["own rows"] < trap["AUC"]["out of fold"] - 0.02
assert trap["log loss"]["own rows"] > 1.3 * trap["log loss"]["out of fold"]
