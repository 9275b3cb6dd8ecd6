"""Reading, fitting and replaying ten million rows of a log. Parquet needs pyarrow.

Reading is timed beside a bare pandas reader and ``groupby``, which check nothing and parse no date.
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polyarm as pa
from measure import Row, cpu_seconds, peak_mb

ROWS, COPIES = 10_000_000, 10
ROWS_A_SECOND = 10_000_000


def clicks(rng, size, n_items, skew=0.0):
    chances = np.exp(skew * rng.random(n_items))
    chances /= chances.sum()
    items = rng.choice(n_items, size, p=chances)
    outcomes = (rng.random(size) < 0.1 * rng.random(n_items)[items]).astype(int)
    return pd.DataFrame({"item": items, "click": outcomes, "propensity": chances.round(6)[items]})


def blocks(rng, kind):
    """Yield a log in parts, so that writing it takes little memory."""
    size = ROWS // COPIES
    table = clicks(rng, size, 80, skew=1.0)
    if kind == "links":
        ends = {
            "source": table["item"].map("town{}".format),
            "target": (table["item"] + 1).map("town{}".format),
        }
        table = pd.DataFrame(ends | {"delay": rng.normal(20, 2, size).round(3)})
    dated, zone = kind in ("dated", "wide"), ".123456+00:00" * (kind == "wide")
    if kind == "wide":  # As a service writes it: about 700 MB.
        table = table.assign(
            propensity=1 / 81, user=list(map("u{:09x}".format, rng.integers(2**36, size=size)))
        )
    text = table.to_csv(index=False, header=False)
    yield "timestamp," * dated + ",".join(table) + "\n"
    for part in range(COPIES):
        if dated:
            dates = np.datetime64("2025-01-01") + np.arange(part * size, (part + 1) * size).astype("m8[s]")
            yield "".join(map(f"{{}}{zone},{{}}\n".format, dates.astype(str).tolist(), text.splitlines()))
        else:
            yield text


def reading(case, path, read, item, outcome):
    peak_mb(reset=True)
    seconds, peak = cpu_seconds(lambda: pa.fit(pa.read_log(path)), 1, warm_up=False), peak_mb()
    baseline = cpu_seconds(lambda: read(path).groupby(item)[outcome].mean(), 1, warm_up=False)
    return Row("read and fit", case, seconds, baseline, "pandas", limit=10, peak_mb=peak, note="at most 2 GB")


def rows():
    warnings.simplefilter("ignore", pa.ThinData)
    rng = np.random.default_rng()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for kind in ("clicks", "links", "wide", "dated"):
            with path.open("w") as file:
                file.writelines(blocks(rng, kind))
            columns = (["source", "target"], "delay") if kind == "links" else ("item", "click")
            yield reading(f"CSV of {kind}", path, pd.read_csv, *columns)
        pd.read_csv(path, parse_dates=["timestamp"]).to_parquet(path := Path(folder, "log.parquet"))
        yield reading("Parquet, dated", path, pd.read_parquet, "item", "click")
    for n_items, skew, size in ((2, 0.0, 1), (34, 0.0, 1), (80, 1.0, 1), (80, 1.0, 5)):
        log = pa.read_log(clicks(rng, ROWS, n_items, skew).iloc[:, : 2 + (size == 1)])
        actions = pa.MSets(n_items, size, exact=True)
        for policy in ("ucb1", "kl-ucb", "thompson") if size == 1 else ("cucb", "cts"):
            pa.replay(pa.read_log(clicks(rng, 10_000, n_items).iloc[:, :2]), policy, actions)
            seconds = cpu_seconds(partial(pa.replay, log, policy, actions), 1, warm_up=False)
            case = f"{policy}, {size} of {n_items} items, {'uneven' if skew else 'uniform'}"
            note = f"{ROWS / seconds / 1e6:.0f} million rows a second"
            yield Row("replay", case, seconds, limit=ROWS / ROWS_A_SECOND, note=note)
