"""Bounds read back from the files that `LowerBound.save` writes."""

import json
import math
from os import PathLike
from typing import Any, get_args

from ..core.arrays import number
from ..core.errors import InputError
from ..core.progress import busy
from ..envs.files import load
from ..envs.files.text import as_path
from .dispatch import discover
from .format1 import with_any_means
from .proof import Certificate, demand
from .result import FORMAT, Bootstrap, LowerBound, Status


@busy("loading")
def load_bound(path: str | PathLike[str]) -> LowerBound:
    """Return a saved bound with its problem and certificate, but no details. ``verify()`` rechecks it."""
    discover()
    path = as_path(path)
    try:
        data = json.loads(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not a saved bound, since it is not JSON: {error}.") from None
    if not isinstance(data, dict) or data.get("format") not in (FORMAT, "polyarm-bound/1"):
        raise InputError(
            f"{path} is not a saved bound in the format {FORMAT}. Write one with `bound --save`."
        )
    try:
        claim = data["bound"]
        if claim["status"] not in get_args(Status):
            raise ValueError(f"the status is {claim['status']!r}")
        problem = dict(data["problem"])
        bound = LowerBound(
            lower=_number(claim["lower"]),
            upper=_number(claim["upper"]),
            status=claim["status"],
            method=str(claim["method"]),
            allocation=[(list(map(int, row["items"])), _number(row["rate"])) for row in claim["allocation"]],
            problem=load(problem if data["format"] == FORMAT else with_any_means(problem)),
            certificate=Certificate.from_dict(data["certificate"]),
            history=[(_number(lower), _number(upper)) for lower, upper in claim["history"]],
            rtol=number(claim["rtol"], "rtol", above=0),
            unit=str(claim["unit"]),
            bootstrap=_bootstrap(claim["bootstrap"]) if problem.get("kind") == "fitted" else None,
        )
        value, model = _number(claim["value"]), claim["model"] if data["format"] == FORMAT else bound.model
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"The saved bound {path} is damaged: {cause}.") from None
    demand(value == bound.value, f"its interval has the value {bound.value:.10g}, not {value:.10g}")
    demand(model == bound.model, f"it is for {bound.model}, not for {model}")
    return bound


def _bootstrap(table: Any) -> Bootstrap:
    return Bootstrap(
        _number(table["low"]), _number(table["high"]), int(table["resamples"]), int(table["wanted"])
    )


def _number(value: Any) -> float:
    return math.inf if value is None else float(value)
