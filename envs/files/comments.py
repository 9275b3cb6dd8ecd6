"""Lines that start with # or %, which are comments unless they have the shape of a row."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator

from ...core.errors import InputError
from .decimals import looks_numeric

# A spreadsheet's error, such as #N/A, is a cell and no comment.
_MARKED = re.compile(rb"^[ \t]*(?:#(?!N/A|[A-Z/0]+[!?])|%).*", re.M)

Test = Callable[[str, bool], bool | None]
"""Whether a marked line, which may be above all others, is a row; or None if that is in doubt."""


def unmarked(content: bytes) -> Iterator[bytes]:
    """Yield the lines that are not blank, and cannot be comments."""
    quotes = 0
    for line in io.BytesIO(content):
        if line.strip() and (quotes % 2 or not _MARKED.match(line)):
            quotes += line.count(b'"')
            yield line


def shaped_like(rows: list[list[str]], split: Callable[[str], list[str]], spaced: bool) -> Test:
    """Return the test of whether a line is like these rows, which may be ``spaced`` by blanks alone."""
    [(width, _)] = Counter(map(len, rows)).most_common(1) or [(0, 0)]
    rows = [row for row in rows[1:] or rows if len(row) == width]
    filled = ([cell for cell in column if cell] for column in zip(*rows))
    numeric = [k for k, column in enumerate(filled) if column and all(map(looks_numeric, column))]
    cells = {cell for row in rows for cell in row}

    def is_row(line: str, above: bool) -> bool | None:
        row, remark = split(line), line.startswith("# ")
        if len(row) != width or width == 1 or not row[0].strip("#%"):
            return False
        if (above or remark or spaced) and not all(looks_numeric(row[k]) for k in numeric if k):
            return False
        if row[0] in cells:
            return True
        if remark and (0 in numeric or (above and not numeric)):
            return False
        commented_out = remark or spaced or 0 in numeric or row[0][1:] in cells
        return None if commented_out else True

    return is_row


def take_comments(content: bytes, is_row: Test) -> tuple[bytes, dict[int, str]]:
    """Return the content with its comments' lines emptied, and those comments by their lines' numbers."""
    first = re.search(rb"^[ \t]*[^\s#%]", content, re.M)
    comments, line, quotes, done = {}, 1, 0, 0

    def kept(match: re.Match[bytes]) -> bytes:
        nonlocal line, quotes, done
        line += content.count(b"\n", done, match.start())
        quotes, done = quotes + content.count(b'"', done, match.start()), match.start()
        text = match[0].decode().strip(" ")
        verdict = quotes % 2 == 1 or is_row(text, first is None or done < first.start())
        if verdict is None:
            raise InputError(f"Line {line} may be a row or a comment. Set comments to true or false.")
        if verdict:
            return match[0]
        comments[line], done = text, match.end()
        return b""

    return _MARKED.sub(kept, content), comments
