"""A lower bound in words: the answer first, and then the tables of where to explore."""

import html
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from .result import LowerBound

_ROWS_SHOWN = 10
_ITEMS_SHOWN = 12

_STATUSES = {
    "inexact": "the method could get no closer",
    "time-limit": "cut short by the time limit",
    "iteration-limit": "cut short by the limit on iterations",
    "interrupted": "cut short by Ctrl-C",
}

# The details of a bound, and the columns of their tables, as a newcomer would say them.
_WORDS = {
    "optimal_action": "best action",
    "binding_rivals": "Actions that are hardest to rule out",
    "costliest_items": "Items that cost most to explore",
    "margin": "alternatives win by",
    "constant": "C for those",
    "free_arms": "seen for free",
    "regret": "part of the bound",
    "price": "regret for one more observation",
    "prices": "regret for one more observation",
    "observations": "observations per ln T",
    "proportions": "shares of the samples",
}


def as_text(bound: "LowerBound", *, verbose: bool) -> str:
    """Return the answer, and with ``verbose`` all that the bound explains."""
    answer, *tables = _sections(bound, "simple", verbose)
    title, facts = answer
    return "\n\n".join([f"{title}\nThis is {bound.meaning}.\n\n{facts}", *map("\n".join, tables)])


def as_html(bound: "LowerBound") -> str:
    """Return the answer, with each table folded under its title."""
    (title, facts), *_ = _sections(bound, "html", False)
    folded = (
        f"<details><summary>{html.escape(name)}</summary>{table}</details>"
        for name, table in _sections(bound, "html", True)[1:]
    )
    meaning = html.escape(bound.meaning)
    return f"<p><b>{html.escape(title)}</b><br>This is {meaning}.</p>{facts}{''.join(folded)}"


def _sections(bound: "LowerBound", style: str, verbose: bool) -> list[tuple[str, str]]:
    from tabulate import tabulate

    proved = bound.lower > 0 or bound.status == "optimal"
    title = f"Lower bound: {bound.value:.6g} {bound.unit}" if proved else "No lower bound was proved"
    facts = _facts(bound, verbose).items()
    head = tabulate(facts, tablefmt=style.replace("simple", "plain"), disable_numparse=True)
    sections = [(title + bound.caveat, head)]
    for name, (rows, total) in _tables(bound).items() if verbose else ():
        cells = [
            {
                _words(key): _describe(bound, value) if key == "items" else _cell(value)
                for key, value in row.items()
            }
            for row in rows
        ]
        if cells:
            part = f" (first {len(cells)} of {total})" if len(cells) < total else ""
            sections.append((name + part, tabulate(cells, "keys", style, disable_numparse=True)))
    return sections


def _facts(bound: "LowerBound", verbose: bool) -> dict[str, str]:
    interval = f"between {bound.lower:.8g} and {bound.upper:.8g}"
    facts = {
        "proved": interval + (f" ({_STATUSES[bound.status]})" if bound.status in _STATUSES else ""),
        "assumes": bound.model,
    }
    if bound.bootstrap is not None:
        facts["proved"] += ", for these means, which are estimates"
        facts["fit"] = " ".join(bound.problem.notes) or "each mean is the average of its item's rows"
    for name, value in bound.details.items():
        if name.endswith("action"):
            facts[_words(name)] = _describe(bound, value)
        elif np.isscalar(value) or isinstance(value, tuple) or (verbose and _is_short_list(value)):
            facts[_words(name)] = _cell(value)
    if verbose:
        facts["status"] = f"{bound.status} (relative width {bound.width:.2g})"
        facts["method"] = bound.method + f", {len(bound.history)} iterations" * (len(bound.history) > 1)
    return facts


def _tables(bound: "LowerBound") -> dict[str, tuple[list[dict[str, Any]], int]]:
    """Return the first rows of each table, and the number of its rows, by its title."""
    plays = bound.allocation
    # An allocation too large to be a list is already in order.
    by_rate = sorted(plays, key=lambda pair: -pair[1]) if isinstance(plays, list) else plays
    _, per, unit = bound.unit.partition(" per ")
    rows = [{f"plays{per}{unit}": rate, "items": items} for items, rate in by_rate[:_ROWS_SHOWN]]
    tables = {"What to play, and how often": (rows, len(plays))}
    for name, value in bound.details.items():
        if _is_table(value):
            title = _words(name)
            tables[title[0].upper() + title[1:]] = value[:_ROWS_SHOWN], len(value)
    return tables


def _is_short_list(value: Any) -> bool:
    return len(value) <= _ITEMS_SHOWN if isinstance(value, np.ndarray) else not _is_table(value)


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def _words(name: str) -> str:
    return _WORDS.get(name, name.replace("_", " "))


def _describe(bound: "LowerBound", items: Any) -> str:
    """Return some items in the user's own words, and a route as its places."""
    owner = getattr(bound.problem, "actions", bound.problem)
    whole = hasattr(owner, "route") or (hasattr(owner, "describe") and len(items) <= _ITEMS_SHOWN)
    if whole and items in owner:
        return str(owner.describe(items))
    return _cell(items, getattr(owner, "labels", None))


def _cell(value: Any, labels: Any = None) -> str:
    if isinstance(value, list | np.ndarray):
        shown = [_cell(each if labels is None else labels[each]) for each in value[:_ITEMS_SHOWN]]
        return ", ".join(shown) + (f", … ({len(value)} in all)" if len(value) > len(shown) else "")
    if isinstance(value, tuple):
        return "–".join(map(str, value))
    return f"{value:.6g}" if isinstance(value, float) else str(value)
