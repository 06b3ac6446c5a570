"""What the title of the validation curves says."""

assert (curves.variant[curves.groupby("study").auc.idxmax()] == "1-split").all()
