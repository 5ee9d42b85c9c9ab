"""Generated tables in generated dialects, and arbitrary bytes: the right table or a clear error."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from aiclab.files import read_table, save_table

quick = settings(derandomize=True, database=None, deadline=None, max_examples=80)

NAMES = ["n", "size (µm)", "Länge", "°C", "well #", "a,b", "p;q", "x 1"]
LABELS = ["wt", "well #2", "a, b", "c;d", 'the "big" one', "two\nlines", "é", "None", "=A1"]
CELLS = [
    st.integers(-50, 5000),
    st.integers(-(10**6), 10**6).map(lambda n: n / 100),
    st.integers(0, 10**5).map(lambda n: n / 1000),
    st.sampled_from(LABELS),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@st.composite
def tables(draw):
    """Draw a header and rows, the short columns ending in None. The first column holds numbers."""
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True))
    kinds = [draw(st.sampled_from(CELLS if j else CELLS[:3])) for j in range(len(names))]
    columns = [draw(st.lists(kind, min_size=2, max_size=6)) for kind in kinds]
    height = max(map(len, columns))
    return [names, *([c[i] if i < len(c) else None for c in columns] for i in range(height))]


@st.composite
def written(draw, rows):
    """Write rows as bytes, in a drawn dialect."""
    sep, mark = draw(st.sampled_from([",.", ";,", ";.", "\t.", "\t,"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    pad, spare = draw(st.sampled_from(["", " "])), draw(st.sampled_from([[], [""]]))
    filler = draw(st.sampled_from(["", "\n", sep + "\n", '# a "note, 3\n']))
    text = io.StringIO()
    # One column shows no separator, so a name that holds one needs the sep= line.
    if draw(st.booleans()) or (len(rows[0]) == 1 and set(rows[0][0]) & set(",;")):
        text.write(f"sep={sep}\n")
    text.write(draw(st.sampled_from(["", "# made up\n#\n", "Plate report\n\n"])))
    for row in rows:
        cells = ["" if v is None else str(v).replace(".", mark) for v in row]
        writer = csv.writer(text, delimiter=sep, quoting=quoting, lineterminator="\n")
        writer.writerow([pad + cell + pad for cell in cells] + spare)
        text.write(filler)
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return text.getvalue().replace("\n", ending).encode(encoding), mark


def frame(rows):
    return pd.DataFrame([[np.nan if v is None else v for v in row] for row in rows[1:]], columns=rows[0])


@quick
@given(rows=tables(), data=st.data())
def test_any_dialect_gives_the_table(folder, rows, data):
    content, mark = data.draw(written(rows))
    path = folder / "table.csv"
    path.write_bytes(content)
    try:
        table = read_table(path)
    except ValueError as error:
        # A last row may equal a total or a mean by chance.
        assert "thousands mark" in str(error) or "keep_summaries=True" in str(error)
        table = read_table(path, decimal=mark, keep_summaries=True)
    assert_frame_equal(table, frame(rows))


@quick
@given(rows=tables(), data=st.data())
def test_a_word_among_numbers_is_always_refused(folder, rows, data):
    rows[2][0] = "lost"
    content, mark = data.draw(written(rows))
    path = folder / "table.csv"
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"line \d+, column .*'lost'"):
        read_table(path, decimal=mark)


@settings(quick, max_examples=30)
@given(rows=tables())
def test_saved_tables_read_back(folder, rows):
    assert_frame_equal(read_table(save_table(frame(rows), folder / "out.xlsx")), frame(rows), check_dtype=False)


def assert_table_or_clear_error(path, **options):
    try:
        table = read_table(path, **options)
    except ValueError as error:
        assert type(error) is ValueError
        assert str(error).startswith(path.name) and str(error).endswith(".")  # pandas' own end otherwise
    else:
        assert len(table) > 0 and table.columns.is_unique


PIECES = [
    *'\n\n\n\r,,;\t"#. -',
    "1",
    "23",
    "456",
    "a",
    "b",
    "NA",
    "µ",
    "\xa0",
    "\x0c",
    "inf",
    "True",
    "Mean",
    "007",
    "9" * 30,
]


@settings(quick, max_examples=300)
@given(content=st.binary() | st.lists(st.sampled_from(PIECES), min_size=5).map(lambda p: "".join(p).encode()))
@example(content=b"\t\x01\n\x0b")
def test_arbitrary_bytes(folder, content):
    path = folder / "noise.csv"
    path.write_bytes(content)
    assert_table_or_clear_error(path)
    assert_table_or_clear_error(path, names=["a", "b"], columns="b", text="a", lines=True)


@settings(quick, max_examples=50)
@given(start=st.integers(0, 4500), damage=st.binary(min_size=1, max_size=8))
def test_damaged_workbooks(folder, start, damage):
    book, packed = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["x"])
    book.active.append([1])
    book.save(packed)
    packed.seek(start)
    packed.write(damage)
    path = folder / "damaged.xlsx"
    path.write_bytes(packed.getvalue())
    assert_table_or_clear_error(path)
