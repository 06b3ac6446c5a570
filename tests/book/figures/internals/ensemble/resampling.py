"""What the notebook on resampling says of its figures."""

assert np.ptp(aucs.to_numpy()) < 0.02
