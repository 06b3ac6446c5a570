"""Complaints and recent orders lead, and a complaint raises the score."""

leaders = " ".join(ranker.importances_.index[:4])
assert "complaint" in leaders and "count of orders" in leaders
assert live.score_one(row) > before
