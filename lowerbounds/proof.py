"""What all certificates share: their base class, and their form in JSON."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import CertificateError, unknown
from .batch import Batch

AGREEMENT = 1e-9
"""A claim and its recomputed proof may differ by this share: sums taken in another order, and no more."""

Allocation = Sequence[tuple[list[int], float]]
"""Pairs of an action's items and its rate, such as its plays per ln T."""

_kinds: dict[str, type["Certificate"]] = {}
_DTYPES = {"f": np.float64, "i": np.int64, "u": np.int64, "b": np.bool_}


class Proved(NamedTuple):
    """What a certificate proves: an interval, and the allocation that attains its upper end."""

    lower: float
    upper: float
    allocation: Allocation


@dataclass(frozen=True, eq=False)
class Certificate:
    """The evidence for an interval, as plain data.

    A subclass is a frozen dataclass that sets ``kind`` to a name of its own and defines `check`.
    Its fields hold arrays, numbers, text, None, `Batch` objects, other certificates, or lists of these.
    """

    kind: ClassVar[str]
    tolerance: ClassVar[float] = AGREEMENT

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _kinds[cls.kind] = cls

    def check(self, problem: Any) -> Proved:
        """Recompute what the fields prove about ``problem``, or raise a `CertificateError`.

        The fields may come from a file: check their shapes, signs and item numbers first (`demand`).
        """
        raise NotImplementedError

    def unit(self, problem: Any) -> str | None:
        """Return what the interval measures, or None if the certificate does not say."""
        return None

    def model(self, problem: Any) -> str:
        """Return what the interval assumes of the rewards and of the learners."""
        return str(problem.structure.model)

    def to_dict(self) -> dict[str, Any]:
        """Return the certificate as JSON data, without loss."""
        return {"kind": self.kind, "fields": {f.name: _encode(getattr(self, f.name)) for f in fields(self)}}

    @staticmethod
    def from_dict(data: dict[str, Any]) -> "Certificate":
        """Rebuild a certificate from `to_dict`. The module that defines its kind must have been imported."""
        if data["kind"] not in _kinds:
            raise unknown("kind of certificate", data["kind"], _kinds)
        return _kinds[data["kind"]](**{name: _decode(value) for name, value in data["fields"].items()})


def demand(holds: object, failure: str) -> None:
    """Raise a `CertificateError` that says ``failure``, unless ``holds`` is true."""
    if not holds:
        raise CertificateError(f"The certificate fails: {failure}.")


def demand_actions(lists: Batch, actions: Any) -> None:
    """Raise a `CertificateError` unless each list of items is in the set of ``actions``."""
    for items in lists:
        if items not in actions:
            demand(False, f"{items.tolist()} is not an action")


def _encode(value: Any) -> Any:
    if isinstance(value, Certificate):
        return value.to_dict()
    if isinstance(value, Batch):
        return {"lists": value.tolist()}
    if isinstance(value, np.ndarray):
        # JSON has no infinity, and NumPy reads it back from text.
        values = [each if math.isfinite(each) else str(each) for each in value.ravel().tolist()]
        return {"array": value.dtype.kind, "shape": list(value.shape), "values": values}
    if isinstance(value, list | tuple):
        return [_encode(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(value)}
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(each) for each in value]
    if not isinstance(value, dict):
        return value
    if "lists" in value:
        return Batch.of(value["lists"])
    if "array" in value:
        return np.array(value["values"], _DTYPES[value["array"]]).reshape(value["shape"])
    return float(value["number"]) if "number" in value else Certificate.from_dict(value)


def amounts(values: Any, name: str, size: int) -> Floats:
    """Return a certificate's field, which must be ``size`` finite numbers, none negative."""
    demand(np.shape(values) == (size,), f"it must hold {size} {name}")
    array = np.array(values, np.float64)
    demand(((array >= 0) & (array < math.inf)).all(), f"its {name} must be finite, and not negative")
    return array
