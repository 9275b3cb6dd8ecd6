"""A long edge list, beside a bare `pandas.read_csv`."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polyarm as pa
from measure import Row, cpu_seconds, peak_mb


def rows():
    rng, n = np.random.default_rng(0), 1_000_000
    links = pd.DataFrame(rng.integers(n // 5, size=(n, 3)), columns=["source", "target", "km"])
    with tempfile.TemporaryDirectory() as folder:
        links.to_csv(path := Path(folder, "links.csv"), index=False)
        peak_mb(reset=True)
        seconds, peak = cpu_seconds(partial(pa.read_graph, path, directed=True), 1, warm_up=False), peak_mb()
        baseline = cpu_seconds(partial(pd.read_csv, path), 1, warm_up=False)
        yield Row("reading", "a million weighted edges", seconds, baseline, "pandas.read_csv", peak_mb=peak)
