"""The obvious join flatters, and calls and orders lead."""

assert aucs["all her orders"] > aucs["only the earlier ones"] + 0.1
leaders = " ".join(ranker.importances_.index[:4])
assert "calls" in leaders and "orders" in leaders
