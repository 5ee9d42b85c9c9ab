"""Find the table in a text.

Its separator is the one that splits the most rows, and its header is the first row of names that
is as wide as its data.
"""

import re
from itertools import takewhile, zip_longest
from statistics import median_high

from .rows import Row, Source, split
from .values import NUMBER

_MOST_DETAILS = 3  # more rows of numbers than this above a header may be data
_HEAD, _SAMPLE = 300, 100_000  # the layout is judged by so many first rows, and characters
_MEASURED = re.compile(r"0\d*|[-+−]\d.*|\d*[.,]\d.*")  # a number that cannot be a row's name
_NO_READING = "SD", "SEM", "N"  # as Prism heads the columns beside a mean


def find_separator(text: str) -> str:
    """Return the separator that splits the most rows. A tie goes to what frees most digits."""
    if re.match(r'("[^"\n]*" )*"[^"\n]*"\n("[^"\n]*"|[-.\d]+) ["\w-]', text):  # R's write.table
        return " "
    if doubt := re.search(r"(?m)^([^#,\n]*, [^,\n]*)\n[-\d\n]*,[-\d,\n]*\Z", text[:5000]):
        raise ValueError(
            f"{doubt[1]!r} may head two columns or one, whose numbers have decimal commas. "
            "Add a first line 'sep=,' for two, or 'sep=;' for one."
        )

    def splits(sep: str) -> tuple[int, int, int]:
        rows = split(text[:_SAMPLE], sep)[:_HEAD]
        parted = [row for row in rows if len(row.cells) > 1]
        if parted and rows[0].words and all(NUMBER.fullmatch(row.text.strip()) for row in parted):
            parted = []  # under a single name, 1,5 is one number
        digits = sum(len(row.cells[j]) for row in parted for j in row.numbers)
        return len(parted), digits, -len(rows)

    return max("\t;,", key=splits)


def find_table(
    source: Source,
    first: int,
    last: int,
    names: list[str],
) -> tuple[list[str], int, str]:
    """Return the columns' names, the first line of data, and what to set if the header is wrong.

    The header runs from line `first` to line `last`. They are 0 if it must be sought.
    """
    rows = [row for row in source.rows if row.line >= first][:_HEAD]
    if first and not (rows and rows[0].line == first):
        raise ValueError(f"header={first}, but that {source.unit} is empty or a comment.")
    if len(rows) > 1 and not first:
        rows = rows[_find_header(rows, source.unit, bool(names)) :]
    body = rows if names and not first else [row for row in rows[1:] if row.line > last]
    if not body:
        raise ValueError("there are no data. A table needs a row of names and a row of values.")
    titles = rows[0].cells
    if _has_row_names(rows[0], body, source.sep):
        titles = ["", *titles]
    elif last > first:
        # The first column's name may stand lower, and so may that of a column that is no reading.
        pairs = enumerate(zip_longest(titles, rows[-len(body) - 1].cells, fillvalue=""))
        titles = [up or (low if j == 0 or low in _NO_READING else "") for j, (up, low) in pairs]

    advice = "If another row holds the names of the columns, set header= to its number."
    for row in takewhile(lambda row: not row.numbers or row.cells[1:3] == ["1", "2"], body[:-1]):
        advice = (
            f"If the header runs down to {source.unit} {row.line}, set header=({rows[0].line}, "
            f"{row.line}), which takes the names from its top. To take them from lower down, set "
            "header= to that number."
        )
    return names or titles, body[0].line, advice


def _find_header(rows: list[Row], unit: str, is_absent: bool) -> int:
    """Return the header's position, or if it `is_absent`, that of the first row under titles."""
    at = next((i for i, row in enumerate(rows) if row.numbers or len(row.filled) > 1), 0)
    if is_absent:
        return at
    data = [row for row in rows if row.numbers] or rows
    width = median_high(sorted(row.reach for row in data)[-7:])  # a few may hold remarks
    wide = [
        i
        for i, row in enumerate(rows[:-1])
        if row.reach >= width
        and (not row.numbers or "A" in rows[i + 1].cells)  # only a plate has numbers for names
        and _holds_names(row, rows[i + 1 :])
    ]
    at = wide[0] if wide else at
    for i in wide:  # an empty row sets off any words above it, unless they are a lone header
        is_second = rows[i].reach and sum(len(row.filled) > 1 for row in rows[:i]) == 1
        if rows[i - 1].line + 1 < rows[i].line < data[0].line and not is_second:
            at = i
    above = rows[at - 1]
    if above.line + 1 == rows[at].line and above.reach - above.filled[0] >= len(above.filled):
        at -= 1  # its names have gaps between them, so each is spread over several columns

    top, *below = rows[at:]
    if below and not _holds_names(top, below):
        raise ValueError(
            f"there seems to be no header: {unit} {top.line} holds {top.cells[:5]}. If that is "
            "data, name every column, as in names=['a', 'b']. Only if it holds the names, set "
            f"header={top.line}."
        )
    for i, row in enumerate(row for row in rows[:at] if row.numbers):
        is_detail = row.filled[0] in row.words and row.reach < top.reach
        if i == _MOST_DETAILS or not is_detail or _resembles(row, below):
            raise ValueError(
                f"{unit} {top.line} seems to hold the names of the columns, but {unit} {row.line} "
                f"above it holds numbers. If those are not data, set header={top.line}. If they "
                "are, give all the data one row of names, at their top."
            )
    return at


def _resembles(row: Row, others: list[Row]) -> bool:
    """Tell whether a word in a row is like another of its column, as a name would not be."""
    seen = {(j, _shape(other.cells[j])) for other in others for j in other.words}
    return any((j, _shape(row.cells[j])) in seen for j in row.words)


def _shape(label: str) -> str:
    """Return what labels such as s1 and s12 have in common."""
    return re.sub(r"\d+", "0", label)


def _holds_names(row: Row, below: list[Row]) -> bool:
    """Tell whether a row reads as names: words alone, a word above numbers, or a grid's top."""
    if _resembles(row, below[:1]):
        return False
    if (row.words and not row.numbers) or any(row.words & other.numbers for other in below):
        return True
    side = below[0].filled[0]
    labels = [other.cells[side] for other in below if side in other.words]
    return len(labels) == len(below) and (side < row.filled[0] or labels[:2] == ["A", "B"])


def _has_row_names(top: Row, rows: list[Row], sep: str) -> bool:
    """Tell whether the header leaves out the cell above the row names, as R's write.table does."""
    widths, names = {len(row.cells) for row in rows}, {row.cells[0] for row in rows}
    is_shifted = widths == {len(top.cells) + 1} and len(names) == len(rows)
    # Without R's quotes, a name may have been forgotten, a tab doubled, or a number split.
    are_labels = sep == "\t" and not any(map(_MEASURED.fullmatch, names))
    is_from_r = are_labels or rows[0].text.startswith('"')
    return is_shifted and is_from_r and any(all(row.cells) for row in rows)
