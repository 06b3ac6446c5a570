"""The history is worth much, expected value catches more money, and the comparison is clear."""

assert means["with history"].average_precision > 2 * means["without"].average_precision
assert weeks.value_caught.mean() > weeks.value_caught_by_score.mean()
assert "fraud.json is better" in judged.stdout
