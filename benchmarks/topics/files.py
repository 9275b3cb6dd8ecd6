"""Long tables and edge lists, beside a bare `pandas.read_csv`."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polyarm as pa
from measure import Row, cpu_seconds, peak_mb
from polyarm.envs.files.sheets import read_frame


def rows():
    rng, n = np.random.default_rng(0), 1_000_000
    log = pd.DataFrame(
        {"item": rng.integers(80, size=n), "click": rng.integers(2, size=n), "p": rng.random(n)}
    )
    links = pd.DataFrame(rng.integers(n // 5, size=(n, 3)), columns=["source", "target", "km"])
    cases = {
        "a log of ten million rows": (read_frame, "item,click,p\n", log.round(6), 10),
        "a million weighted edges": (partial(pa.read_graph, directed=True), "source,target,km\n", links, 1),
    }
    for case, (read, header, table, copies) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            path.write_text(header + table.to_csv(index=False, header=False) * copies)
            peak_mb(reset=True)
            seconds, peak = cpu_seconds(partial(read, path), 1, warm_up=False), peak_mb()
            baseline = cpu_seconds(partial(pd.read_csv, path), 1, warm_up=False)
            yield Row("reading", case, seconds, baseline, "pandas.read_csv", peak_mb=peak)
