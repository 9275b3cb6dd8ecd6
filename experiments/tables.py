"""Tables for people, for papers and for spreadsheets."""

import math
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

# A row that starts with a bracket or a star would be read as an option of the line break before it.
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*"},
    **{sign: f"${sign}$" for sign in "<>|"},
    **{"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "`": r"\`{}", '"': r'\texttt{"}', "\n": " "},
    **{"±": r"$\pm$", "≥": r"$\geq$", "≤": r"$\leq$", "∞": r"$\infty$", "−": "$-$", "√": r"$\surd$"},
    **{
        letter: "$\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda") + "$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
    **{letter: f"$\\{name}$" for letter, name in zip("µΔΣΘΩ", ("mu", "Delta", "Sigma", "Theta", "Omega"))},
}


def with_error(mean: float, error: float) -> str:
    """Return a mean and its error, both rounded to the error's second digit.

    >>> with_error(1234.567, 23.4), with_error(0.98765, 0.0996), with_error(123456, 4321)
    ('1,235 ± 23', '0.99 ± 0.10', '123,500 ± 4,300')
    """
    if not math.isfinite(mean):
        return "" if math.isnan(mean) else "∞"
    # An error this small is only the rounding of equal runs.
    if not error > 1e-12 * abs(mean):
        return f"{float(f'{mean:.3g}' if math.isnan(error) else f'{mean:.6g}'):,.15g}".replace("-", "−")
    places = 1 - int(f"{error:.1e}".partition("e")[2])
    return " ± ".join(f"{round(x, places) + 0.0:,.{max(places, 0)}f}" for x in (mean, error)).replace(
        "-", "−"
    )


def latex_text(text: object) -> str:
    """Return a user's text so that LaTeX prints it as typed."""
    return "".join(_LATEX.get(sign, sign) for sign in str(text)).replace("--", "-{}-{}")


def render(headers: Sequence[str], rows: Sequence[Sequence[Any]], style: str, *, labels: int = 1) -> str:
    """Return a table as "simple" text, "html" or "latex". The columns after the ``labels`` hold numbers."""
    if style != "latex":
        from tabulate import tabulate

        return str(tabulate(rows, headers, tablefmt=style, disable_numparse=True))
    head, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in (headers, *rows))
    columns = "l" * labels + "r" * (len(headers) - labels)
    lines = rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"
    return "\n".join([*lines, r"\end{tabular}", ""])


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


class Tabular:
    """A result that prints as a table, in a terminal, in a notebook and in a paper."""

    def _table(self, style: str) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._table("simple")

    def _repr_html_(self) -> str:
        return self._table("html")

    def to_latex(self, path: str | os.PathLike[str] | None = None) -> str:
        """Return the table for LaTeX, with its package booktabs, and write it to ``path`` if one is given."""
        table = self._table("latex")
        if path is not None:
            Path(path).write_text(table, encoding="utf-8")
        return table


class Table(Tabular):
    """Rows of text under their headers."""

    def __init__(self, headers: list[str], rows: list[list[Any]], labels: int = 1) -> None:
        self.headers, self.rows, self._labels = headers, rows, labels

    def _table(self, style: str) -> str:
        return render(self.headers, self.rows, style, labels=self._labels)


def write_csv(frame: Any, path: str | os.PathLike[str]) -> None:
    """Write a pandas table. A label that a spreadsheet would run as a formula gets a leading apostrophe."""
    texts = frame.select_dtypes(exclude="number")
    frame.assign(**{name: texts[name].map(_inert) for name in texts}).to_csv(path, index=False)
