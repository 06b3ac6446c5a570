"""What older versions of our libraries got wrong, and our results rest on.

`.ci/oldest` runs these, with all the other tests, on the oldest versions that we admit.
"""

import numpy as np
from sklearn.dummy import DummyClassifier

from kddnb import out_of_fold_scores, read_table


def test_a_time_without_a_zone_does_not_take_that_of_the_time_above_it(tmp_path):
    (path := tmp_path / "times.csv").write_text(
        "n,at\n1,2009-01-02 12:00+02:00\n2,2009-01-02 12:00\n"
    )
    assert read_table(path)["at"].dt.hour.tolist() == [10, 12]


def test_shuffled_groups_share_the_rare_class_evenly():
    groups = np.repeat(np.arange(100), 2)
    held = out_of_fold_scores(DummyClassifier(), groups[:, None], groups % 10 == 0, groups=groups)
    assert held.groupby("fold").positive.sum().tolist() == [4] * 5
