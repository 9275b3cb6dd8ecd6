"""Logs from delimited text, Excel, Parquet and pandas."""

import os
import reprlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ...core.arrays import LARGEST, Bools, Floats, Ints
from ...core.errors import InputError
from ...core.frozen import freeze
from ..files.decimals import looks_numeric
from ..files.keys import ids, named_ends, plain
from ..files.sheets import Sheet, column_number
from ..files.text import about, as_path, extension, read_bytes
from .log import Log
from .times import dates_of

COST_NAMES = ("cost", "loss", "delay", "latency", "rtt", "traveltime", "responsetime")
MOST_LOG_BYTES = 2**30
"""The largest log as text. Ten million rows with dates and propensities in full take two thirds of it."""

_COLUMN_NAMES = {
    "item": ("item", "itemid", "arm", "armid", "action", "edge", "link"),
    "outcome": ("outcome", "reward", "click", "clicked", *COST_NAMES),
    "time": ("time", "timestamp", "datetime", "date"),
    "round": ("round",),
    "propensity": ("propensity", "propensityscore", "pscore"),
}
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def read_log(
    source: Any,
    *,
    item: str | Sequence[str] | None = None,
    outcome: str | None = None,
    time: str | Sequence[str] | None = None,
    round: str | None = None,
    propensity: str | None = None,
    time_format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip: int = 0,
    comments: bool | None = None,
    sheet: str | int | None = None,
) -> Log:
    """Return the observations in a table that has one row for each.

    Each of the five roles names a column. The default is the column of a usual name, such as ``item_id``,
    ``source`` and ``target``, ``click``, ``timestamp`` or ``propensity_score``; ``""`` is no column.

    Parameters
    ----------
    source : path or pandas.DataFrame
        Delimited text, an Excel workbook, or a ``.parquet`` file, which needs pyarrow.
    item : str or (str, str), optional
        The item's name or number, or the two ends of a link.
    outcome : str, optional
        A number, true or false, or yes or no.
    time : str or (str, str), optional
        Numbers, dates, or a column of days and one of times of day. Rows are put in this order.
    round : str, optional
        What the rows of one decision share, such as the links of one route.
    propensity : str, optional
        The chance that the logging policy had of playing the row's item.
    time_format : str, optional
        Such as ``"%d/%m/%Y %H:%M"``. It is needed where the day cannot be told from the month.
    delimiter, decimal, skip, comments, sheet
        As in `read_table`.

    Examples
    --------
    >>> import pandas as pd
    >>> read_log(pd.DataFrame({"arm": ["a", "b", "a"], "click": [0, 1, 1]}))
    <Log of 3 rows on 2 items; item='arm', outcome='click'>
    """
    given = {"item": item, "outcome": outcome, "time": time, "round": round, "propensity": propensity}
    options: dict[str, Any] = {
        "delimiter": delimiter,
        "decimal": decimal,
        "comments": comments,
        "sheet": sheet,
    }
    in_memory = not isinstance(source, str | os.PathLike)
    if in_memory and not hasattr(source, "iloc"):
        raise InputError(f"Got {reprlib.repr(source)} as a log. Pass the name of a file, or a DataFrame.")
    if not in_memory and extension(as_path(source)) not in ("parquet", "pq"):
        with about(path := as_path(source)):
            table = _read_sheet(
                Sheet(read_bytes(path, MOST_LOG_BYTES), skip=skip, **options), given, time_format
            )
            return _log(*table, "line", time_format)
    if skip or any(option is not None for option in options.values()):
        raise InputError(f"{', '.join(options)} and skip go only with delimited text and workbooks.")
    if in_memory:
        return _log(*_take_columns(source, given), "row", time_format)
    with about(path := as_path(source)):
        return _log(*_read_parquet(path, given), "row", time_format)


def _roles(header: list[str], given: dict[str, Any]) -> dict[str, list[int]]:
    """Return the positions of the columns of each role that has any."""
    roles = {role: [column_number(header, name) for name in _listed(names)] for role, names in given.items()}
    for role in (role for role, names in given.items() if names is None):
        taken = {k for columns in roles.values() for k in columns}
        found = [k for k, name in enumerate(header) if plain(name) in _COLUMN_NAMES[role] and k not in taken]
        if len(found) > 1:
            both = ", or both if they are a day and a time of day" * (role == "time")
            raise InputError(
                f"The {role} may be any of {[header[k] for k in found]}. Name one as {role}{both}."
            )
        roles[role] = found or (named_ends(header) if role == "item" else [])
    for role, columns in roles.items():
        if not columns and role in ("item", "outcome"):
            raise InputError(f"Say which column holds the {role}: one of {reprlib.repr(header)}.")
        if len(columns) > 1 + (role in ("item", "time")):
            raise InputError(
                f"Got {len(columns)} columns for the {role}; only the item and the time may have two."
            )
    if len({*roles["item"], *roles["outcome"]}) <= len(roles["item"]):
        raise InputError("The item and the outcome need different columns.")
    return {role: columns for role, columns in roles.items() if columns}


def _listed(names: Any) -> list[str]:
    listed = names if isinstance(names, list | tuple) else [names]
    return [str(name) for name in listed if name not in (None, "")]


def _read_sheet(
    sheet: Sheet, given: dict[str, Any], time_format: str | None
) -> tuple[Any, list[str], dict[str, list[int]]]:
    names = [name for names in given.values() for name in _listed(names)]
    if not names:  # Titles may stand above the header, which is known by its usual names.
        rows = (
            row
            for row in sheet.rows
            if _has_column(row, "outcome") and (_has_column(row, "item") or named_ends(row))
        )
        names = next(rows, [])
        sheet.restore_header(lambda row: not names and _has_column(row, "outcome"))
    sheet.find_header(names)
    roles = _roles(header := sheet.rows[0], given)
    wanted, times = sorted(set().union(*roles.values())), roles.get("time", [])
    as_text = bool(time_format or times[1:])
    frame = sheet.frame(True, roles["item"] + times * as_text, wanted, times)
    return frame, header, roles


def _has_column(row: list[str], role: str) -> bool:
    return any(plain(cell) in _COLUMN_NAMES[role] for cell in row)


def _read_parquet(path: Any, given: dict[str, Any]) -> tuple[Any, list[str], dict[str, list[int]]]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("Reading Parquet needs pyarrow: pip install 'polyarm[parquet]'.") from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            roles = _roles(header := file.schema_arrow.names, given)
            wanted = sorted(set().union(*roles.values()))
            frame = file.read([header[k] for k in wanted]).to_pandas(ignore_metadata=True)
    except pyarrow.ArrowException as error:
        raise InputError(f"It cannot be read as Parquet: {str(error).rstrip('.')}.") from None
    return frame.set_axis(wanted, axis=1), header, roles


def _take_columns(table: Any, given: dict[str, Any]) -> tuple[Any, list[str], dict[str, list[int]]]:
    levels = [name for name in table.index.names if name and name not in getattr(table, "columns", ())]
    table = (table.reset_index(levels) if levels else table).reset_index(drop=True)
    header = [str(name) for name in getattr(table, "columns", ())]
    roles = _roles(header, given)
    return table.set_axis(range(len(header)), axis=1), header, roles


def _log(
    frame: Any, header: list[str], roles: dict[str, list[int]], unit: str, time_format: str | None
) -> Log:
    """Return the log in a table with numbered columns, whose index counts in this ``unit``."""
    if not len(frame):
        raise InputError("The log has no rows.")
    columns = {role: [frame[k].rename(header[k]).rename_axis(unit) for k in roles[role]] for role in roles}
    for cells in (cells for each in columns.values() for cells in each):
        _require(cells.notna().to_numpy(), cells, "a value")
    names, items = _items(columns["item"])
    outcomes, chances, rounds, times = _numbers(columns["outcome"][0]), None, None, None
    for cells in columns.get("propensity", ()):
        chances = _numbers(cells)
        _require((chances >= 1 / LARGEST) & (chances <= 1), cells, "a chance above 0 and at most 1")
    if "time" in columns:
        times = _times(columns["time"], time_format)
    order = _in_order(times)
    for cells in columns.get("round", ()):
        # Rounds follow their times if there are any, and else their numbers or their first rows.
        codes = cells.iloc[order].factorize(sort=times is None and cells.dtype.kind in "fiuM")[0]
        by_round = _in_order(codes)
        rounds, order = codes[by_round].astype(np.int64), np.arange(len(codes))[order][by_round]
    chances, times = (None if each is None else each[order] for each in (chances, times))
    used = {
        role: tuple(header[k] for k in each) if each[1:] else header[each[0]] for role, each in roles.items()
    }
    return freeze(Log(names, items[order], outcomes[order], chances, rounds, times, used))


def _in_order(keys: Any) -> Any:
    """Return the index that sorts rows by their keys, and keeps the order of equal ones."""
    return slice(None) if keys is None or (keys[:-1] <= keys[1:]).all() else np.argsort(keys, kind="stable")


def _require(holds: Bools, cells: Any, need: str) -> None:
    if not holds.all():
        first = cells.iloc[[int(holds.argmin())]]
        found = "is empty" if first.hasnans else f"holds {reprlib.repr(first.tolist()[0])}"
        place = f"{cells.index.name} {first.index[0]}"
        raise InputError(f"On {place}, the column {cells.name!r} {found}, but {need} is needed.")


def _items(columns: list[Any]) -> tuple[list[Hashable], Ints]:
    """Return the sorted names in one column, or the pairs in two, and each row's position among them."""
    import pandas as pd

    try:
        codes, cells = zip(*(column.factorize() for column in columns))
    except TypeError:
        raise InputError(
            "The items must be names or numbers. Give each item of an action its own row."
        ) from None
    if len(columns) == 1:
        rows, names = codes[0], ids(cells[0].tolist())
    else:
        rows, pairs = pd.factorize(codes[0] * len(cells[1]) + codes[1])
        tails, heads = (ids(each.tolist()) for each in cells)
        names = [(tails[pair // len(heads)], heads[pair % len(heads)]) for pair in pairs.tolist()]
    try:
        distinct = sorted(set(names))  # type: ignore[type-var]
    except TypeError:
        raise InputError(
            f"The column {columns[0].name!r} mixes text with other names. Use one kind."
        ) from None
    numbers = {name: number for number, name in enumerate(distinct)}
    return distinct, np.array([numbers[name] for name in names], np.int64)[rows]


def _numbers(cells: Any) -> Floats:
    import pandas as pd

    if cells.dtype.kind in "fiub":
        values = np.array(cells, np.float64)
    else:
        codes, texts = cells.factorize()
        texts = [str(text) for text in texts]
        numbers = pd.to_numeric([_TRUTHS.get(text.lower(), text) for text in texts], errors="coerce")
        # The fault lies with a cell that is no number with either decimal mark, if there is one.
        _require((~np.isnan(numbers) | list(map(looks_numeric, texts)))[codes], cells, "a number")
        values = np.asarray(numbers, np.float64)[codes]
    _require(np.abs(values) <= LARGEST, cells, "a finite number")
    return values


def _times(columns: list[Any], time_format: str | None) -> Any:
    cells = columns[0]
    if columns[1:]:
        days, hours = (each.astype(str) for each in columns)
        cells = (days.str.removesuffix(" 00:00:00") + " " + hours).rename(cells.name)
    if cells.dtype.kind in "fiu" and time_format is None:
        _numbers(cells)
        return np.array(cells)
    dates = dates_of(cells, time_format)
    need = (
        f"a date as in {time_format!r}" if time_format else 'a number, a date, time_format, or else time=""'
    )
    _require(dates.notna().to_numpy(), cells, need)
    return np.array(dates.dt.tz_localize(None))
