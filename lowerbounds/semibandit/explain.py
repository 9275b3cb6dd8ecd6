"""What a Graves-Lai bound says about its own value."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints

_COSTLIEST = 10


def explain(
    best: Ints,
    n_items: int,
    items: Ints,
    smallest: Floats,
    prices: Floats,
    counts: Floats,
    binding: Iterable[tuple[Any, float, float]],
) -> dict[str, Any]:
    """Return the details of a bound, from the explored items and each binding rival's gap and regret."""
    by_item = np.zeros((2, n_items))
    by_item[:, items] = prices, counts
    regrets = prices * counts
    return {
        "optimal_action": best.tolist(),
        "smallest_gap": float(smallest.min(initial=math.inf)),
        "prices": by_item[0],
        "observations": by_item[1],
        "binding_rivals": [
            {"regret": float(regret), "gap": float(gap), "items": np.asarray(action).tolist()}
            for action, gap, regret in binding
        ],
        "costliest_items": [
            {
                "regret": float(regrets[k]),
                "price": float(prices[k]),
                "observations": float(counts[k]),
                "gap": float(smallest[k]),
                "items": [int(items[k])],
            }
            for k in np.argsort(-regrets, kind="stable")[:_COSTLIEST]
        ],
    }
