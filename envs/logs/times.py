"""Dates as people write them, read only where they can mean one thing."""

import warnings
from typing import Any

from ...core.errors import InputError


def dates_of(cells: Any, time_format: str | None) -> Any:
    """Return a column as dates in UTC, with NaT where a cell is no date.

    With no format, they are ISO 8601, or else all like the first, with the day before or after the month.
    """
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    def read(form: str) -> Any:
        return pd.to_datetime(cells, format=form, utc=True, errors="coerce", cache=form != "ISO8601")

    if cells.dtype.kind == "M":
        return read("ISO8601")
    cells = cells.astype(object)
    if time_format is not None:
        try:
            return read(time_format)
        except (TypeError, ValueError) as error:
            raise InputError(f"time_format={time_format!r} is no format of dates: {error}.") from None
    cells = cells.map(str)
    if (first := cells.iloc[0])[:4].isdecimal():  # Databases add " UTC", and logging writes a decimal comma.
        cells = cells.str.removesuffix(" UTC").str.replace(",", ".")
        return read("ISO8601")
    with warnings.catch_warnings(action="ignore"):
        forms = sorted({guess_datetime_format(first, dayfirst) or "ISO8601" for dayfirst in (False, True)})
    best, *others = sorted(map(read, forms), key=lambda dates: -dates.count())
    if any(not other.hasnans and not other.equals(best) for other in others):
        raise InputError(
            f"In the column {cells.name!r}, {first!r} may have the day or the month first. Set time_format "
            f"to {' or '.join(map(repr, forms))}."
        )
    return best
