"""What most notebooks load. See kernels.py."""

import gc
from importlib import import_module

import numba
import pandas as pd

NAMES = """
    fastcore.test jinja2 matplotlib.backends.backend_agg matplotlib.pyplot pyarrow.parquet
    pytest scipy.optimize scipy.stats sklearn.compose sklearn.ensemble sklearn.impute
    sklearn.linear_model sklearn.model_selection sklearn.neural_network sklearn.pipeline tqdm
"""
for name in NAMES.split():
    import_module(name)
numba.njit(lambda x: x + 1)(1)  # numba loads most of itself on its first use
pd.set_option("display.max_columns", 20)  # as pandas would, had it found itself in a kernel
gc.freeze()
