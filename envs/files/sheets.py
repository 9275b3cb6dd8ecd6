"""Delimited text and Excel sheets as DataFrames: CleverCSV finds the delimiter, and pandas reads them."""

import contextlib
import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ...core.arrays import flag, integer
from ...core.errors import InputError, unknown
from .comments import shaped_like, take_comments, unmarked
from .decimals import convert, looks_numeric, marks_of
from .text import MOST_ROWS, check_size, utf8

MOST_COLUMNS = 100_000

_TOO_WIDE = f"It has more than {MOST_COLUMNS:,} columns, which is the limit. Give a long list as one column."
_ROWS_SAMPLED, _BYTES_SNIFFED = 200, 2**14
_ROWS_AT_ONCE = 2**18
_SPACED = re.compile(rb"\n\d+(?: +[\d.]+)+$", re.M)


def column_number(names: Sequence[str], name: str) -> int:
    """Return the position of the column of this name, which may differ in case."""
    found = [k for k, each in enumerate(names) if each == _clean(name)]
    found = found or [k for k, each in enumerate(names) if each.casefold() == _clean(name).casefold()]
    if not found:
        raise unknown("column", name, names)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are called {name!r}. Rename all but one.")
    return found[0]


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
        sample = b"".join(islice(unmarked(content), _ROWS_SAMPLED)).decode()
        self.delimiter = str(delimiter or _sniff(sample, decimal))
        if sample.count(self.delimiter) > MOST_ROWS:
            raise InputError(_TOO_WIDE)
        # Between numbers, a tab may have been typed as a space.
        if self.delimiter == "\t" and b" " in content:
            self.content = _SPACED.sub(lambda line: b"\n" + b"\t".join(line[0].split()), content)
        self.comments: dict[int, str] = {}
        if (b"#" in content or b"%" in content) and (comments is None or flag(comments, "comments")):
            rows = [row for _, row in self._records([] if comments else io.StringIO(sample))]
            is_row = shaped_like(rows, self._split, self.delimiter == " ")
            self.content, self.comments = take_comments(self.content, is_row)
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
                row = self._split(comment.lstrip("#% "))
                if len(row) == len(self.rows[0]) and is_header(row):
                    self.rows[:0], self.lines[:0] = [row], [line]
                    return

    def count(self, cell: str) -> int:
        """Return how often some text stands alone, between quotes, blanks or delimiters."""
        word, inside = re.escape(cell), rf'[^"\s{re.escape(self.delimiter)}]'
        return sum(1 for _ in re.finditer(f"{word}(?<!{inside}{word})(?!{inside})".encode(), self.content))

    def frame(
        self,
        header: bool,
        text: Collection[int] = (),
        wanted: Collection[int] | None = None,
        dates: Collection[int] = (),
    ) -> Any:
        """Return the rows below any header, indexed by their lines, with the columns numbered from 0.

        A ``wanted`` column holds numbers if all its cells do, unless it is in ``text``; the others are
        categorical. Empty cells are NaN, and empty rows are left out.
        ``attrs["gap"]`` is the first line of empty cells between other rows, or None. A column in ``dates``
        may come as dates in UTC, if all its cells are ISO 8601 dates.
        """
        import pandas as pd

        if len(self.rows) <= header:
            raise InputError("It holds a header and no rows.")
        self.check_widths(zip(self.lines, self.rows))
        first, width = self.lines[header], len(self.rows[0])
        wanted = range(width) if wanted is None else wanted
        as_text = set(range(width) if self._marks_in_doubt() else text)
        unused = set(range(width)).difference(wanted, as_text)
        frame = self._parse(first, as_text, dates, unused)
        words = {k for k in wanted if frame[k].dtype.kind not in "fiuM"}
        # pandas makes a column of any other kind, such as one of True and False, by changing some cells.
        if any(pd.api.types.infer_dtype(frame[k]) not in ("string", "empty") for k in words):
            frame = self._parse(first, as_text | words, dates, unused)
        texts = {k: _categorical(frame[k]) for k in as_text | words}
        frame = pd.DataFrame(dict(frame.items()) | texts, copy=False).set_axis(frame.index + first)
        filled = frame.notna().any(axis=1).to_numpy()
        gaps = frame.index[~filled & (frame.index < frame.index[filled].max())].difference(self.comments)
        # To pandas, a row that ends early and an empty line both look like empty cells.
        if frame[width - 1][filled].hasnans or frame.shape[1] > width or (len(gaps) and width > 1):
            widths = self.check_widths(self._records(self._text(first), first))
            gaps = gaps[widths[gaps - first] > (width > 1)]
        numbers = convert(texts, set(wanted).difference(text), self.decimal, "." * (self.delimiter != ";"))
        frame = pd.DataFrame({k: numbers.get(k, frame[k]) for k in wanted}, frame.index, copy=False)
        frame.attrs["gap"] = int(gaps[0]) if len(gaps) else None
        return frame if filled.all() else frame[filled]

    def _parse(self, first: int, as_text: Collection[int], dates: Collection[int], unused: set[int]) -> Any:
        import pandas as pd

        if (width := max(map(len, self.rows))) > MOST_COLUMNS:
            raise InputError(_TOO_WIDE)
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                read = pd.read_csv(
                    self._bytes(first),
                    sep=r"\s+" if self.delimiter == " " else self.delimiter,
                    header=None,
                    names=range(width),
                    dtype=dict.fromkeys(as_text, object),
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                    skipinitialspace=self.delimiter != " ",
                    # Each date or user is a text of its own, and ten million of them would take gigabytes.
                    chunksize=_ROWS_AT_ONCE if dates or unused else None,
                )
                dated = set(dates).difference(as_text)
                return pd.concat(_shrunk(part, dated, unused) for part in read) if dates or unused else read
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

    def _split(self, line: str) -> list[str]:
        return next(self._records([line]))[1]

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

    def _marks_in_doubt(self) -> bool:
        """Whether a point may be something else than a decimal mark, which pandas would take it for."""
        if self.decimal:
            return self.decimal == ","
        comma = rb'"[-+\d.]*,\d+"' if self.delimiter == "," else rb",(?<=\d,)\d"
        if re.search(comma, self.content):
            return True
        clear = (marks_of([cell]) == "." for row in self.rows for cell in row)
        return self.delimiter == ";" and b"." in self.content and not any(clear)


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


def _shrunk(frame: Any, dates: Collection[int], unused: Collection[int]) -> Any:
    """Return a table with ISO 8601 ``dates`` parsed, and of ``unused`` columns only which cells are empty."""
    import pandas as pd

    for k in unused:
        frame[k] = pd.Categorical.from_codes(-frame[k].isna().to_numpy(np.int8), [0], validate=False)
    for k in (k for k in dates if pd.api.types.infer_dtype(frame[k]) == "string"):
        with contextlib.suppress(ValueError):
            frame[k] = pd.to_datetime(frame[k], format="ISO8601", utc=True, cache=False)
    return frame


def _start_of(line: int, content: bytes) -> int:
    return sum(map(len, islice(io.BytesIO(content), line - 1)))


def _clean(cell: str) -> str:
    # Some systems write é as two characters, which would make a second node of the same name.
    return unicodedata.normalize("NFC", cell.strip())


def _categorical(column: Any) -> Any:
    import pandas as pd

    codes, raw = pd.factorize(column)
    merged, cells = pd.factorize(np.array([*(_clean(cell) or None for cell in raw.tolist()), None], object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(cells, object), validate=False)
