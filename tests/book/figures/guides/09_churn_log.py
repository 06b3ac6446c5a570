"""Every quarter is ranked well."""

assert (quarters.auc > 0.65).all()
