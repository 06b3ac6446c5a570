"""The mean score is the rate of churn."""

assert abs(mean - rate) < 0.01
