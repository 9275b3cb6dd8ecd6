"""Delimited text and Excel sheets as DataFrames: CleverCSV finds the delimiter, and pandas reads them."""

import csv
import io
import os
import re
import reprlib
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ...core.arrays import flag, integer
from ...core.errors import InputError, unknown
from .text import MOST_ROWS, about, as_path, check_size, read_bytes, utf8

MOST_COLUMNS = 100_000

_TOO_WIDE = f"It has more than {MOST_COLUMNS:,} columns, which is the limit. Give a long list as one column."
_ROWS_SAMPLED, _BYTES_SNIFFED = 200, 2**14
# A spreadsheet's error, such as #N/A, is a cell and no comment.
_MARKED = re.compile(rb"^[ \t]*(?:#(?!N/A|[A-Z/0]+[!?])|%).*", re.M)
_SPACED = re.compile(rb"\n\d+(?: +[\d.]+)+$", re.M)
_NUMBERS = {
    mark: re.compile(
        rf"[+−-]?(?:(?:[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+|\d+|(?=[{mark}]\d))(?:[{mark}]\d*)?"
        r"(?:e[+−-]?\d+)?|inf|infinity)",
        re.I | re.A,
    )
    for mark, other in (".,", ",.")
}


def read_frame(
    path: str | os.PathLike[str],
    columns: Sequence[str] | None = None,
    *,
    text: Collection[str] = (),
    **options: Any,
) -> Any:
    """Return a table that has a header, as a DataFrame whose index is the line of each row in the file.

    ``columns`` are those wanted, by default all. A column holds numbers if all its cells do, unless it is
    in ``text``; the others are categorical. Empty cells are NaN, and empty rows are left out. The options are
    those of `Sheet`.
    """
    with about(path := as_path(path)):
        sheet = Sheet(read_bytes(path), **options)
        sheet.find_header([*(columns or ()), *text])
        names = sheet.rows[0]
        wanted = {column_number(names, name): name for name in columns or filter(None, names)}
        frame = sheet.frame(True, [column_number(names, name) for name in text], wanted)
        return frame.rename(columns=wanted)


def looks_numeric(cell: str) -> bool:
    """Whether a cell holds a number, with either decimal mark."""
    return any(number.fullmatch(cell) for number in _NUMBERS.values())


def is_plain(cell: str) -> bool:
    """Whether a cell holds a number as Python writes them."""
    return cell.isascii() and "," not in cell and _NUMBERS["."].fullmatch(cell) is not None


def column_number(names: Sequence[str], name: str) -> int:
    """Return the position of the column of this name, which may differ in case."""
    found = [k for k, each in enumerate(names) if each == _clean(name)]
    found = found or [k for k, each in enumerate(names) if each.casefold() == _clean(name).casefold()]
    if not found:
        raise unknown("column", name, names)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are called {name!r}. Rename all but one.")
    return found[0]


def numeric(cells: Any, missing: float | None) -> Any:
    """Return a column of `Sheet.frame` as floats, with ``missing`` for empty cells, or raise an error."""
    if cells.dtype.kind not in "fiu":
        line, cell = min(cells.dropna().items(), key=lambda pair: looks_numeric(pair[1]))
        need = "the others' decimal mark" if looks_numeric(cell) else "a plain number"
        raise InputError(
            f"On line {line}, cell {cells.name + 1} holds {reprlib.repr(cell)}, but {need} is needed."
        )
    if missing is None and cells.hasnans:
        line = cells.isna().idxmax()
        raise InputError(f"On line {line}, cell {cells.name + 1} is empty, but a plain number is needed.")
    return cells.astype(np.float64).fillna(np.nan if missing is None else missing)


class Sheet:
    """A table whose first ``rows``, on ``lines``, are at hand as text, to tell what its columns are.

    The options are described in `read_table`.
    """

    def __init__(
        self,
        content: bytes,
        *,
        delimiter: str | None = None,
        decimal: str | None = None,
        skip: int = 0,
        comments: bool | None = None,
        sheet: str | int | None = None,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ",", not {decimal!r}.')
        if delimiter is not None and not re.fullmatch(r"[\t !#-~]", str(delimiter)):
            raise InputError(f"delimiter must be one character, such as a comma, not {delimiter!r}.")
        if content.startswith(b"PK\x03\x04"):
            content, delimiter = _workbook(content, 0 if sheet is None else sheet), ","
        elif sheet is not None:
            raise InputError("sheet goes with .xlsx files, which this is not.")
        content = utf8(content)
        if declared := re.match(rb'"?sep=([\t-~])"?\n', content):
            delimiter, skip = delimiter or declared[1].decode(), skip or 1
        if content.count(b"\n") > MOST_ROWS:
            raise InputError(f"It has more than {MOST_ROWS:,} lines, which is the limit.")
        if skip := min(integer(skip, "skip"), content.count(b"\n") + 1):
            content = b"\n" * skip + content[_start_of(skip + 1, content) :]
        self.content, self.decimal = content, decimal
        sample = b"".join(islice(_unmarked(content), _ROWS_SAMPLED)).decode()
        self.delimiter = str(delimiter or _sniff(sample, decimal))
        if (
            self.delimiter == "\t" and b" " in content
        ):  # Between numbers, a tab may have been typed as a space.
            self.content = _SPACED.sub(lambda line: b"\n" + b"\t".join(line[0].split()), content)
        if sample.count(self.delimiter) > MOST_ROWS:
            raise InputError(_TOO_WIDE)
        self.comments: dict[int, str] = {}
        if (b"#" in content or b"%" in content) and (comments is None or flag(comments, "comments")):
            self._take_comments(
                [row for _, row in self._records(sample.split("\n")[:-1] or [sample])], comments
            )
        top = list(islice((each for each in self._records(self._text()) if any(each[1])), _ROWS_SAMPLED))
        if not top:
            raise InputError("It holds no data.")
        self.lines, self.rows = map(list, zip(*top))

    @property
    def size(self) -> int:
        """The number of lines, from the first of ``rows`` on, that are not blank."""
        blank = f" \t\n{self.delimiter}".encode()
        return sum(bool(line.strip(blank)) for line in self._bytes(self.lines[0]))

    def drop(self, count: int) -> None:
        """Remove the first rows."""
        del self.rows[:count], self.lines[:count]

    def find_header(self, names: Sequence[str]) -> None:
        """Start at the row that has these names. Titles may stand above it, and it may be a comment."""
        wanted = {_clean(name).casefold() for name in names}
        for k, row in enumerate(self.rows):
            if wanted <= {cell.casefold() for cell in row}:
                return self.drop(k)
        return self.restore_header(lambda row: wanted <= {cell.casefold() for cell in row})

    def restore_header(self, is_header: Callable[[list[str]], object]) -> None:
        """Make the last comment above the table its first row, if it names the columns."""
        for line, comment in reversed(self.comments.items()):
            if line < self.lines[0]:
                [(_, row)] = self._records([comment.lstrip("#% ")])
                if len(row) == len(self.rows[0]) and is_header(row):
                    self.rows[:0], self.lines[:0] = [row], [line]
                    return

    def count(self, cell: str) -> int:
        """Return how often some text stands alone, between quotes, blanks or delimiters."""
        word, inside = re.escape(cell), rf'[^"\s{re.escape(self.delimiter)}]'
        return sum(1 for _ in re.finditer(f"{word}(?<!{inside}{word})(?!{inside})".encode(), self.content))

    def frame(self, header: bool, text: Collection[int] = (), wanted: Collection[int] | None = None) -> Any:
        """Return the rows below any header, as `read_frame` does, with the columns numbered from 0.

        ``attrs["gap"]`` is the first line of empty cells between other rows, or None.
        """
        import pandas as pd

        if len(self.rows) <= header:
            raise InputError("It holds a header and no rows.")
        first, width = self.lines[header], max(map(len, self.rows))
        if width > MOST_COLUMNS:
            raise InputError(_TOO_WIDE)
        self.check_widths(zip(self.lines, self.rows))
        wanted = range(len(self.rows[0])) if wanted is None else wanted
        doubtful = self._marks_in_doubt()
        # Unwanted columns are still parsed, as pandas would otherwise pass over rows that are too long.
        types: dict[int, Any] = dict.fromkeys(range(width), object if doubtful else "S1")
        types |= dict.fromkeys(text, object)
        for k in () if doubtful else set(wanted).difference(text):
            types[k] = (
                None if all(is_plain(row[k]) for row in self.rows[header:] if any(row[k : k + 1])) else object
            )
        frame = self._parse(first, types)
        if mixed := [k for k, kind in types.items() if kind is None and frame[k].dtype.kind not in "fiu"]:
            frame = self._parse(first, types := types | dict.fromkeys(mixed, object))
        filled, columns = np.zeros(len(frame), np.bool_), {}
        for k, column in frame.items():
            columns[k] = _categorical(column) if types[k] is object else column.to_numpy()
            filled |= (held := columns[k] != b"" if types[k] == "S1" else ~pd.isna(columns[k]))
            if k == len(self.rows[0]) - 1:
                last = held
        gaps = np.flatnonzero(~filled[: len(filled) - filled[::-1].argmax()]) + first
        gaps = np.setdiff1d(gaps, list(self.comments))
        # To pandas, a row that ends early and an empty line both look like empty cells.
        if (filled & ~last).any() or width > len(self.rows[0]) or (len(gaps) and width > 1):
            widths = self.check_widths(self._records(self._text(first), first))
            gaps = gaps[widths[gaps - first] > (width > 1)] if len(widths) == len(frame) else gaps
        texts = {k: column for k, column in columns.items() if types[k] is object}
        columns |= self._numbers(texts, set(wanted).difference(text))
        result = pd.DataFrame({k: columns[k] for k in wanted}, range(first, first + len(frame)), copy=False)
        result = result if filled.all() else result[filled]
        result.attrs["gap"] = int(gaps[0]) if len(gaps) else None
        return result

    def _parse(self, first: int, types: dict[int, Any]) -> Any:
        import pandas as pd

        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    self._bytes(first),
                    sep=r"\s+" if self.delimiter == " " else self.delimiter,
                    header=None,
                    names=list(types),
                    dtype={k: kind for k, kind in types.items() if kind},
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                    skipinitialspace=self.delimiter != " ",
                )
        except pd.errors.ParserError as error:
            if "EOF inside string" in str(error):
                raise InputError("A quotation mark is never closed.") from None
            self.check_widths(self._records(self._text(first), first))
            raise InputError(
                f"Counting from line {first}: {str(error).rpartition(': ')[2].strip()}."
            ) from None

    def _bytes(self, line: int) -> io.BytesIO:
        stream = io.BytesIO(self.content)
        stream.seek(_start_of(line, self.content))
        return stream

    def _text(self, line: int = 1) -> Iterable[str]:
        return io.TextIOWrapper(self._bytes(line), "utf-8")

    def _records(self, lines: Iterable[str], first: int = 1) -> Iterator[tuple[int, list[str]]]:
        """Yield the cells of each row, with the line on which it starts."""
        spaced = (line.replace("\t", " ").strip(" \n") for line in lines) if self.delimiter == " " else lines
        reader, line = csv.reader(spaced, delimiter=self.delimiter, skipinitialspace=True), first
        try:
            for row in reader:
                yield line, list(map(_clean, row))
                line = first + reader.line_num
        except csv.Error as error:
            raise InputError(f"Line {line} cannot be split into cells: {error}.") from None

    def check_widths(self, records: Iterable[tuple[int, list[str]]]) -> Any:
        """Return each row's number of cells, unless one fills more or fewer columns than the first."""
        top, widths = self.rows[0], []
        for line, row in records:
            widths.append(len(row))
            if len(row) != len(top) and any(row) and (any(row[len(top) :]) or any(top[len(row) :])):
                hint = ' If commas are decimal marks, set decimal = ",".' * (self.delimiter == ",")
                raise InputError(
                    f"Line {line} has {len(row)} cells, but line {self.lines[0]} has {len(top)}. If lines "
                    f"stand above the table, give their number as skip; or else set delimiter.{hint}"
                )
        return np.array(widths)

    def _take_comments(self, rows: list[list[str]], certain: bool | None) -> None:
        """Empty the lines that start with # or %, unless they have the shape of the other rows."""
        [(width, _)] = Counter(map(len, rows)).most_common(1) or [(0, 0)]
        rows = [row for row in rows[1:] or rows if len(row) == width]
        filled = ([cell for cell in column if cell] for column in zip(*rows))
        numeric = [k for k, column in enumerate(filled) if column and all(map(looks_numeric, column))]
        cells = {cell for row in rows for cell in row}
        start = re.search(rb"^[ \t]*[^\s#%]", self.content, re.M)

        def is_row(row: list[str], above: bool) -> bool | None:
            if len(row) != width or width == 1 or not row[0].strip("#%"):
                return False
            fits, remark = all(looks_numeric(row[k]) for k in numeric if k), row[0].startswith("# ")
            if not fits and (above or remark or self.delimiter == " "):
                return False
            if row[0] in cells:
                return True
            if remark and (0 in numeric or (above and not numeric)):
                return False
            # These may be rows that were commented out.
            return None if remark or self.delimiter == " " or 0 in numeric or row[0][1:] in cells else True

        line, quotes, done = 1, 0, 0

        def kept(match: re.Match[bytes]) -> bytes:
            nonlocal line, quotes, done
            line += self.content.count(b"\n", done, match.start())
            quotes, done = quotes + self.content.count(b'"', done, match.start()), match.start()
            if quotes % 2:  # The line goes on with a quoted cell.
                return match[0]
            comment, above = match[0].decode().strip(" "), start is None or match.start() < start.start()
            verdict = not certain and is_row(next(self._records([comment], line))[1], above)
            if verdict is None:
                raise InputError(f"Line {line} may be a row or a comment. Set comments to true or false.")
            if verdict:
                return match[0]
            self.comments[line], done = comment, match.end()
            return b""

        self.content = _MARKED.sub(kept, self.content)

    def _marks_in_doubt(self) -> bool:
        """Whether a point may be something else than a decimal mark, which pandas would take it for."""
        if self.decimal:
            return self.decimal == ","
        comma = rb'"[-+\d.]*,\d+"' if self.delimiter == "," else rb",(?<=\d,)\d"
        if re.search(comma, self.content):
            return True
        clear = (_marks([cell]) == "." for row in self.rows for cell in row)
        return self.delimiter == ";" and b"." in self.content and not any(clear)

    def _numbers(self, texts: dict[int, Any], wanted: set[int]) -> dict[int, Any]:
        """Return as numbers those of the wanted columns that hold nothing else."""
        texts = {k: _without_nulls(column) for k, column in texts.items()}
        marks = {k: _marks(column.categories) for k, column in texts.items()}
        shown = {each for each in marks.values() if len(each) == 1} or {"."} - {"." * (self.delimiter == ";")}
        result = {}
        for k in (k for k in texts if k in wanted and marks[k]):
            cells, mark = texts[k].categories.tolist(), self.decimal or marks[k][0]
            unclear = next((cell for cell in cells if "." in cell or "," in cell), "")
            if len(marks[k]) == 2 and unclear and not self.decimal:
                mark = "." if "." in unclear else ","
                if shown != {mark}:
                    raise InputError(
                        f'In column {k + 1}, the "{mark}" in {unclear!r} may mark decimals or thousands. '
                        'Set decimal to "." or to ",".'
                    )
            if mark in marks[k]:
                plain = str.maketrans({".": "", ",": "", "−": "-", mark: "."})
                result[k] = np.array([*(float(cell.translate(plain)) for cell in cells), np.nan])[
                    texts[k].codes
                ]
        return result


def _unmarked(content: bytes) -> Iterator[bytes]:
    """Yield the lines that are not blank, and cannot be comments."""
    quotes = 0
    for line in io.BytesIO(content):
        if line.strip() and (quotes % 2 or not _MARKED.match(line)):
            quotes += line.count(b'"')
            yield line


def _sniff(sample: str, decimal: str | None) -> str:
    from clevercsv import Detector

    lines = sample[:_BYTES_SNIFFED].splitlines()
    lines = lines[:-1] if len(sample) > _BYTES_SNIFFED and lines[1:] else lines
    if all(re.search(r"[;\t]", line) and not re.search(r"\D,|,\D", line) for line in lines):
        decimal = ","  # Beside a surer delimiter, commas between digits separate nothing.
    marks = [mark for mark in ",;\t| " if mark != decimal]
    if all(looks_numeric(line.strip()) and marks[0] not in line for line in lines[1:] or lines):
        return marks[0]  # One column, whatever its heading holds.
    found = Detector().detect("\n".join(lines), delimiters=marks)
    delimiter: str = (found and found.delimiter) or marks[0]
    cells, words = ([line.split(mark) for line in lines] for mark in (delimiter, None))
    if delimiter == " " or len(set(map(len, words))) > 1 or len(words[0]) < 2:
        return delimiter
    if len(set(map(len, cells))) > 1:
        return " "
    if delimiter == "\t" or any(
        row[-2].endswith(delimiter) or not looks_numeric(row[-1]) for row in words[1:]
    ):
        return delimiter
    # Both readings give a table, as in "Perth,WA Sydney,NSW 7". In a list of edges, nodes recur at both ends.
    recur = [not {row[0] for row in rows}.isdisjoint(row[1] for row in rows) for rows in (cells, words)]
    if recur[0] == recur[1] and looks_numeric(words[-1][-1]):
        raise InputError(f'Cells may be separated by "{delimiter}" or by spaces. Set delimiter.')
    return " " if recur == [False, True] else delimiter


def _workbook(content: bytes, sheet: str | int) -> bytes:
    """Return one sheet of an Excel workbook as CSV."""
    import pandas as pd

    try:
        check_size(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
            cells = pd.read_excel(
                io.BytesIO(content),
                sheet,
                header=None,
                dtype=object,
                keep_default_na=False,
                engine="openpyxl",
            )
    except Exception as error:  # A damaged workbook raises errors of many types.
        raise InputError(f"It cannot be read as an .xlsx workbook: {str(error).rstrip('.')}.") from None
    return str(cells.to_csv(header=False, index=False)).encode()


def _start_of(line: int, content: bytes) -> int:
    return sum(map(len, islice(io.BytesIO(content), line - 1)))


def _clean(cell: str) -> str:
    # Some systems write é as two characters, which would make a second node of the same name.
    return unicodedata.normalize("NFC", cell.strip())


def _marks(cells: Collection[str]) -> str:
    """Return the decimal marks with which all the cells are numbers."""
    return "".join(mark for mark, number in _NUMBERS.items() if all(map(number.fullmatch, cells)))


def _without_nulls(column: Any) -> Any:
    """Return a column in which null, as databases write it, is an empty cell."""
    nulls = [word for word in ("null", "NULL", "Null") if word in column.categories]
    return column.remove_categories(nulls) if nulls else column


def _categorical(column: Any) -> Any:
    import pandas as pd

    codes, raw = pd.factorize(column.to_numpy())
    merged, cells = pd.factorize(np.array([*(_clean(cell) or None for cell in raw), None], object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(cells, object), validate=False)
