"""One example for each form that read_table reads, each refusal, and each promise of save_table."""

import gzip
import os
import subprocess
import sys
import zipfile
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from aiclab.files import read_table, save_table

NAN = np.nan
CLEAN = "well,n,size (µm)\nwell #2,12,1.5\nB1,7,2.25\nB2,1340,0.5\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
COLUMNS = {"well": ["well #2", "B1", "B2"], "n": [12, 7, 1340], "size (µm)": [1.5, 2.25, 0.5]}
ROWS = [list(COLUMNS), *map(list, zip(*COLUMNS.values(), strict=True))]


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.fixture
def book(tmp_path):
    def book(edit=(b"", b""), **sheets):
        workbook = openpyxl.Workbook()
        for name, rows in sheets.items():
            page = workbook.create_sheet(name)
            for row in rows:
                page.append(row)
        workbook.save(tmp_path / "draft.xlsx")
        path = tmp_path / "book.XLSX"
        with zipfile.ZipFile(tmp_path / "draft.xlsx") as draft, zipfile.ZipFile(path, "w") as final:
            for part in draft.namelist():
                final.writestr(part, draft.read(part).replace(b"<v />", b"<v/>").replace(*edit))
        return path

    return book


SAME_TABLE = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bare cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decimal commas": GERMAN,
    "decimal commas with tabs": GERMAN.replace(";", "\t"),
    "semicolons with points": CLEAN.replace(",", ";"),
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "comments": '# a 5" dish, by us\n#\n#note\n' + CLEAN.replace("B1", "# new day, 2\nB1") + "# end\n",
    "comments saved by excel": '"# one, two",,\n#,,\n' + CLEAN,
    "title": "Plate 4\n" + CLEAN,
    "padded title": "Plate 4,,\n,,\n" + CLEAN,
    "title with a comma": "Plate 4, May\n" + GERMAN,
    "export rows": "Export\nOperator,Kim\nExposure,200\n" + CLEAN,
    "wide export rows": "By,Kim,on,Monday\nScope,left,lens,oil\n\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", '\n\n,,\n  \n"",""\n'),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows only": CLEAN.replace("5\n", "5,\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "no-break spaces": CLEAN.replace(",", "\xa0,"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces between thousands": GERMAN.replace("1340", "1\u202f340"),
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_every_form_gives_the_clean_table(read, content):
    assert_frame_equal(read(content), pd.DataFrame(COLUMNS))


@pytest.mark.parametrize("name", ["a.CSV", "a.Tsv", "a.txt"])
def test_extensions(read, name):
    assert_frame_equal(read(CLEAN, name), pd.DataFrame(COLUMNS))


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("count\n3\n0\n", {"count": [3, 0]}),
        ("°C\n56\n21\n", {"°C": [56, 21]}),
        ("Plate 4\n\ncount\n3\nNA\n0\n", {"count": [3, NAN, 0]}),
        ("count\n3\n;\n0\n", {"count": [3, 0]}),
        ("p;q,n\n1,2\n3,4\n", {"p;q": [1, 3], "n": [2, 4]}),
        ("x,y\nNA\n1,2\n", {"x": [NAN, 1], "y": [NAN, 2]}),
        ("count,\n3,\n0,\n", {"count": [3, 0]}),
        ("length\n1,5\n2\n3,25\n", {"length": [1.5, 2, 3.25]}),
        ("length\n1.780\n2.125\n", {"length": [1.78, 2.125]}),
        ("x,y\n1,5\n3,25\n", {"x": [1, 3], "y": [5, 25]}),
        ("x,y\n1.780,3\n950,4\n", {"x": [1.78, 950], "y": [3, 4]}),
        ("x\ty\n1.780\t3\n2.125\t4\n", {"x": [1.78, 2.125], "y": [3, 4]}),
        ("x;y\n1,780;3\n2,125;4\n", {"x": [1.78, 2.125], "y": [3, 4]}),
        ("x;y\n1.780;0.5\n950;4\n", {"x": [1.78, 950], "y": [0.5, 4]}),
        ("a,b,c\n1,2,3\n,5,6\n,8\n", {"a": [1, NAN, NAN], "b": [2, 5, 8], "c": [3, 6, NAN]}),
        ("a,b\n1,2\n3\n4\n", {"a": [1, 3, 4], "b": [2, NAN, NAN]}),
        ("x,x,x.1,x\n1,2,3,4\n", {"x": [1], "x.2": [2], "x.1": [3], "x.3": [4]}),
        ("drug,n\nNone,1\nNA ,2\nb,n/a\n", {"drug": ["None", "NA", "b"], "n": [1, 2, NAN]}),
        ("id,n\n#1,4\n#2,5\n", {"id": ["#1", "#2"], "n": [4, 5]}),
        ("#,n\n1,4\n2,5\n", {"#": [1, 2], "n": [4, 5]}),
        ("x,y\n#N/A,4\n2,5\n", {"x": [NAN, 2], "y": [4, 5]}),
        ('note,n\n"a\n\n# b",1\n\nc,2\n', {"note": ["a\n\n# b", "c"], "n": [1, 2]}),
        ("terms,n\na;b,1\nc;d,2\n", {"terms": ["a;b", "c;d"], "n": [1, 2]}),
        ("gene,kind\nabc,x\ndef,y\n", {"gene": ["abc", "def"], "kind": ["x", "y"]}),
        ("time,10,20\n1,2,3\n", {"time": [1], "10": [2], "20": [3]}),
        ("part,n\ntotal,1\nfree,2\ntotal,5\n", {"part": ["total", "free", "total"], "n": [1, 2, 5]}),
        ("x,ok\n−1.5,TRUE\ninf,FALSE\n", {"x": [-1.5, np.inf], "ok": [True, False]}),
        ('id,n\n5" dish,2\n6" dish,3\n', {"id": ['5" dish', '6" dish'], "n": [2, 3]}),
        ("id,n\n007,1\n010,0\n0010,2\n10,3\n", {"id": ["007", "010", "0010", "10"], "n": [1, 0, 2, 3]}),
        ("gene,n\nnan,1\nna,nan\nwg,2\n,8\n", {"gene": ["nan", "na", "wg", NAN], "n": [1, NAN, 2, 8]}),
        ("well\n1E3\n10E2\n1A4\n2B1\n2C7\n", {"well": ["1E3", "10E2", "1A4", "2B1", "2C7"]}),
        ("g,,y\na,mu,1\na,b,2\n", {"g": ["a", "a"], "Unnamed: 1": ["mu", "b"], "y": [1, 2]}),
        ("id,y\nmouse 1,2\nmouse 2,\nmouse 3,4\n", {"id": ["mouse 1", "mouse 2", "mouse 3"], "y": [2, NAN, 4]}),
        ("x\n1E3\n0.5\n0\n", {"x": [1000, 0.5, 0]}),
        ("n\n1\n2\n3\n6\n", {"n": [1, 2, 3, 6]}),
        ("t,n\n1,4\n2,5\n3,7\n6,9\n", {"t": [1, 2, 3, 6], "n": [4, 5, 7, 9]}),
        ("cell type\nclone 1,\nclone 2,\n", {"cell type": ["clone 1", "clone 2"]}),
    ],
)
def test_ordinary_files(read, content, columns):
    assert_frame_equal(read(content), pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("content", "index"),
    [
        (",x\n0,5\n1,6\n", [0, 1]),
        ('"","x"\n"1",5\n"2",6\n', [1, 2]),
        ("Plate 4\n,x\na,5\nb,6\n", ["a", "b"]),
    ],
)
def test_an_unnamed_first_column_is_the_index(read, content, index):
    assert_frame_equal(read(content), pd.DataFrame({"x": [5, 6]}, index=index))


@pytest.mark.parametrize(
    ("content", "index"),
    [
        ("x\ty\na\t1\t2\nb\t3\t4\n", ["a", "b"]),
        ("x\ty\n7\t1\t2\n3\t3\t4\n", [7, 3]),
        ('"x" "y"\n"7" 1 2\n"3" 3 4\n', [7, 3]),
        ('"x" "y"\n"wild type" 1 2\n"b" 3 4\n', ["wild type", "b"]),
        ('"x","y"\n"7",1,2\n"3",3,4\n', [7, 3]),
        ('"x";"y"\n"7";1;2\n"3";3;4\n', [7, 3]),
        ('"x" "y"\n1 2\n3 4\n', None),
    ],
)
def test_what_r_writes(read, content, index):
    assert_frame_equal(read(content), pd.DataFrame({"x": [1, 3], "y": [2, 4]}, index=index))


def test_a_sheet_with_a_name_too_few_is_not_shifted(book):
    with pytest.raises(ValueError, match="row 2.*no name"):
        read_table(book(data=[["x", "y"], [7, 1, 2.5], [3, 3, 4.5]]))


@pytest.mark.parametrize("above", ["", "Plate 4\n", "Plate 4,,,\n,,,\n", "Reader,M200\nGain,80\n\n"])
@pytest.mark.parametrize("corner", ["", "<>"])
def test_a_plate_grid(read, above, corner):
    table = read(f"{above}{corner},1,2,3\nA,0.5,0.6,0.7\nB,0.1,0.2,0.4\n")
    expected = pd.DataFrame([[0.5, 0.6, 0.7], [0.1, 0.2, 0.4]], ["A", "B"], ["1", "2", "3"])
    assert_frame_equal(table.set_index(corner).rename_axis(None) if corner else table, expected)


@pytest.mark.parametrize("words", [("Undetermined", "Undetermined"), ("Undetermined", "failed")])
@pytest.mark.parametrize("gap", range(1, 6))
def test_an_empty_row_does_not_move_the_header(read, words, gap):
    lines = ["sample,ct", f"s1,{words[0]}", f"s2,{words[1]}", "s3,24.5", "s4,25.1", "s5,22.0"]
    lines.insert(gap, "")
    with pytest.raises(ValueError, match=f"line {2 + (gap == 1)}, column 'ct': 'Undetermined'"):
        read("\n".join(lines))
    assert read("\n".join(lines), text="ct")["ct"].tolist() == [*words, "24.5", "25.1", "22.0"]


def test_every_digit_is_read(read):
    rng = np.random.default_rng(0)
    values = [1.234567e-12, *rng.uniform(1, 10, 200) * 10.0 ** rng.integers(-30, 30, 200)]
    content = "x\n" + "\n".join(map(np.format_float_positional, values))
    assert read(content)["x"].tolist() == values
    assert read(content.replace(".\n", "\n").rstrip(".").replace(".", ","))["x"].tolist() == values
    assert read("id\n9007199254740993\n1\n")["id"].tolist() == [2**53 + 1, 1]
    assert read(f"id\n{10**25 + 1}\n1\n")["id"].tolist() == [10**25 + 1, 1]


def test_gzip(read, monkeypatch):
    packed = gzip.compress(CLEAN.encode() + b"\n" * 1000)
    assert_frame_equal(read(packed, "a.CSV.gz"), pd.DataFrame(COLUMNS))
    with pytest.raises(ValueError, match="not a whole gzip file"):
        read(packed[:-9], "a.csv.gz")
    monkeypatch.setattr("aiclab.files.reading.MAX_BYTES", 500)
    with pytest.raises(ValueError, match="more than 500 bytes"):
        read(packed, "a.csv.gz")


LAB = [
    ["Kinetics"],
    ["well", "dish", "rate", "pH", "spare", None, None],
    ["1E3", "NA", 1.5, 7, None, None, "redo"],
    [],
    ["10E2", None, 2.5, "drift", None, "Mean", 2],
    ["7", "2", 2, 7.2, None, None, None],
]


@pytest.mark.parametrize("unit", ["line", "row"])
def test_chosen_columns_with_their_labels_and_lines(read, book, unit):
    content = "\n".join(",".join("" if cell is None else str(cell) for cell in row) for row in LAB)
    lab = partial(read, content) if unit == "line" else partial(read_table, book(data=LAB))
    expected = {"rate": [1.5, 2.5, 2], "well": ["1E3", "10E2", "7"], "dish": ["NA", NAN, "2"]}
    table = lab(columns=list(expected), text=["well", "dish"], lines=True)
    assert_frame_equal(table, pd.DataFrame(expected, pd.Index([3, 5, 6], name=unit)))
    with pytest.raises(ValueError, match=f"{unit} 5, column 'pH': 'drift'"):
        lab(columns="pH")
    with pytest.raises(ValueError, match="column 'spare' is empty"):
        lab(columns=["rate", "spare"])


def test_chosen_columns_beside_row_names(read):
    content = ',x,y\n"a\nb",1,2\n# c\nd,3,4\n'
    assert read(content, columns="y").to_dict() == {"y": {"a\nb": 2, "d": 4}}
    assert read(content, columns=["y", "y"], lines=True).to_dict() == {"y": {2: 2, 5: 4}}
    assert read(content, lines=True).loc[5].to_dict() == {"Unnamed: 0": "d", "x": 3, "y": 4}


@pytest.mark.parametrize(
    ("content", "message"),
    [("x,y\n1,5,2\n3,4\n", "line 2.*no name"), ('id,y\n"a,1\nb,2\n"c,3\n', "line 2.*runs on")],
)
def test_other_columns_can_still_spoil_the_chosen_one(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, columns="y")


REFUSED = {
    "units": ("x,y\nµm,s\n1,2\n3,4\n", "line 2, column 'x': 'µm'.*delete a row.*units"),
    "units under a gap": ("x,y\n\nµm,s\n1,2\n3,4\n", "line 3, column 'x': 'µm'"),
    "units beside an index": (",x,y\nid,µm,s\na,1,2\nb,3,4\n", "line 2, column 'x': 'µm'"),
    "group names": ("wt,,ko,\nx,y,x,y\n1,2,3,4\n", "line 2, column 'Unnamed: 1': 'y' has no name above.*header="),
    "word": ("# c\n\nx,y\n1,2\n\n3,lost\n5,6\n", r"line 6, column 'y': 'lost'.*text=\['y'\]"),
    "word after a long cell": ('a,y\n"p\nq",2\nr,lost\n', "line 4, column 'y': 'lost'"),
    "spreadsheet error": ("x\n1\n#DIV/0!\n2\n", "line 3, column 'x': '#DIV/0!'"),
    "word and remark": ("id,n\na,1\nb,lost,redo\nc,2\n", "line 3, .*'redo' has no name"),
    "comma in a lone label": ("id\na\nb, c\nd\n", "line 3, column 'Unnamed: 1': 'c'"),
    "late word": ("x,y\n" + "1,2\n" * 900 + "3,lost\n", "line 902, column 'y'"),
    "limit": ("t\n3\n>60\n4\n", "line 3, column 't': '>60'.*censored, not missing"),
    "word among decimal commas": ("x\n0,5\nlost\n", "line 3, column 'x': 'lost'"),
    "second table": ("x,y\n1,2\n\nx,y\n3,4\n", "line 4, column 'x'"),
    "second labelled table": ("id,y\na,2\n\nid,z\nb,4\n", "line 4, column 'y'"),
    "thousands point": ("x;y\n950;1\n1.780;2\n", "line 3, column 'x': '1.780'.*decimal=.*thousands"),
    "thousands point alone": ("x\n950\n1.780\n", "line 3, column 'x': '1.780'.*thousands"),
    "thousands comma": ('x,y\n950,1\n"1,780",2\n', "line 3, column 'x': '1,780'.*decimal="),
    "thousands comma alone": ("x\n1,200\n3,400\n", "line 2, column 'x': '1,200'.*thousands"),
    "late thousands": ("x\ty\n" + "5\t1\n" * 900 + "1.000\t2\n", "line 902, column 'x': '1.000'"),
    "both marks": ("x;y\n1,5;1\n2.5;2\n", "line 3, column 'x': '2.5'.*retype"),
    "one column or two": ("length, µm\n1,5\n2,25\n", "'length, µm'.*two columns or one.*sep="),
    "no header": ("1,2\n3,4\n", "no header: line 1.*names=.*header=1"),
    "no header with labels": ("a,2\nb,4\n", "no header: line 1"),
    "no header, and a word": ("s1,Undetermined\ns2,24.5\ns3,25\n", "no header: line 1"),
    "another separator in one line": ("g,y\na,1\nb;2\nc,3\n", "line 3, 'b;2'.*several columns"),
    "a space for the separator": ("g,y\nwt,1\nwt 2\nko,3\n", "line 3, 'wt 2'.*several columns"),
    "whole lines in quotes": ('"g,y"\n"a,1"\n"b,2"\n', "line 2, 'a,1'.*several columns"),
    "last name forgotten": ("id,y\na,3.5,ok\nb,4.5,redo\n", "line 2, .*'ok' has no name"),
    "last name forgotten, with tabs": ("t\ty\n0\t3.5\t7\n5\t4.5\t2\n", "line 2, .*'7' has no name"),
    "doubled tabs": ("x\ty\n1\t\t2\n3\t\t4\n", "line 2, .*'2' has no name"),
    "a small table above a wider one": ("g,y\nwt,1\nko,2\n\nline,z,w\nwt,3,4\nko,5,6\n", "line 2 above.*header=5"),
    "header in a comment": ("# x,y\n1,2\n3,4\n", "no header: line 2"),
    "nameless value": ("x,y\n1,2\n3,4,5\n", "line 3, .*'5' has no name.*Name the column"),
    "late nameless value": ("x,y\n" + "1,2\n" * 900 + "3,4,5\n", "line 902, .*'5' has no name"),
    "split decimals": ("x,y\n3,5,2\n7,5,1\n", "line 2, .*'2' has no name"),
    "split decimals beside labels": ("id,y\na,5,2\nb,5,1\n", "line 2, .*'2' has no name"),
    "row or comment": ("id,n\na,1\n#b,2\n", "line 3.*'#b'.*data or a comment"),
    "a quote left open": ('id,n\n"b,2\nc,3\n', "line 2 .*runs on"),
    "a quote left open in the last column": ('n,id\n2,"b\n3\n', "line 2 .*runs on"),
    "a quote left open in a long file": ('id,n\n"b,2\n' + "c,3\n" * 40_000, "quote runs on"),
    "two stray quotes": ('id,n\n"a,1\nb,2\n"c,3\n', "line 2 .*runs on"),
    "ditto marks": ('n,note\n1,ok\n2,"\n3,"\n', "line 3 .*runs on"),
    "ditto marks as labels": ('g,n\na,1\n",2\n",3\n', "line 3 .*runs on"),
    "spaces as separator": ("x y\n1 2\n3 4\n", "line 2, '1 2'.*several columns"),
    "empty": ("", "no data"),
    "header only": ("x,y\n", "no data"),
    "binary": (b"\x89PNG\x00\x00\x81\x01\x02", "not text.*CSV UTF-8"),
    "nearly all empty": ("x" + "," * 20_000 + "y\n" + "1\n" * 20_000, "nearly all empty"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals_say_what_and_where(read, content, message):
    with pytest.raises(ValueError, match=f"^table.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "columns"),
    [
        ("x;y\n950;1\n1.780;2\n", {"decimal": ","}, {"x": [950, 1780], "y": [1, 2]}),
        ("x;y\n950;1\n1.780;2\n", {"decimal": "."}, {"x": [950, 1.78], "y": [1, 2]}),
        ('x,y\n"1,780.5",1\n', {"decimal": "."}, {"x": [1780.5], "y": [1]}),
        ("10,20\n1,2\n", {"header": 1}, {"10": [1], "20": [2]}),
        ("wt,ko\nx,y\n1,2\n", {"header": 2}, {"x": [1], "y": [2]}),
        ("chr,n\n01,4\n2,5\nX,6\n", {"text": ["chr"]}, {"chr": ["01", "2", "X"], "n": [4, 5, 6]}),
        ("id,n\na,1\nTotal,7\n", {"keep_summaries": True}, {"id": ["a", "Total"], "n": [1, 7]}),
        ("1,2\n3,4\n", {"names": ["x", "y"]}, {"x": [1, 3], "y": [2, 4]}),
        ("Plate 4\n\na,2\nb,4\n", {"names": ["id", "y"]}, {"id": ["a", "b"], "y": [2, 4]}),
        ("# x\n1.5\n", {"names": "x"}, {"x": [1.5]}),
        ("1,5\n2,25\n", {"names": ["x", "y"]}, {"x": [1, 2], "y": [5, 25]}),
        ("p,q\n3,4\n", {"names": ["x", "y"], "header": 1}, {"x": [3], "y": [4]}),
        ("sep=;\nlength, µm\n1,5\n", {}, {"length, µm": [1.5]}),
        ("sep=,\nx, y\n1,5\n", {}, {"x": [1], "y": [5]}),
    ],
)
def test_the_remedies_work(read, content, options, columns):
    assert_frame_equal(read(content, **options), pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decimal": ";"}, "decimal must be"),
        ({"decimal": ","}, "'1.5' leaves the decimal mark in doubt"),
        ({"header": 99}, "header=99"),
        ({"text": ["Well"]}, "the columns are.*'well'"),
        ({"columns": ["n", "size"]}, r"no column 'size'; the columns are \['well', 'n', 'size"),
        ({"names": ["a", "b", "c"]}, "line 1, column 'b': 'n' is not a number"),
        ({"name": "plain.csv.gz"}, "not a whole gzip file"),
        ({"sheet": "a"}, "only a workbook"),
        ({"name": "old.xls"}, "only .csv, .tsv, .txt and .xlsx"),
        ({"name": "renamed.xlsx"}, "not a readable workbook"),
    ],
)
def test_wrong_arguments(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


def test_oddities_far_down_a_file(read):
    table = read(("x\ty\n" + "1\t2\n" * 900 + "2,5\t3\t\t\n").encode())
    assert table.shape == (901, 2)
    assert table.iloc[-1].tolist() == [2.5, 3]


@pytest.mark.parametrize(("cell", "first", "last"), [("007", "1", "007"), ("1 000", 1, 1000), (str(10**20), 1, 10**20)])
def test_one_late_cell_decides_for_a_long_column(read, cell, first, last):
    rows = '1,"a,b",2\n' * 900
    table = read(f"x,g,y\n{rows}# a comment\n\n{cell},c\n", lines=True)
    assert table["x"].iloc[[0, -1]].to_dict() == {2: first, 904: last}
    assert table["y"].sum() == 1800 and set(table["g"]) == {"a,b", "c"}


def test_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("limit", ["reading.MAX_BYTES", "workbook.MAX_UNPACKED_BYTES", "workbook.MAX_CELLS"])
def test_limits(book, monkeypatch, limit):
    monkeypatch.setattr(f"aiclab.files.{limit}", 10)
    with pytest.raises(ValueError, match=r"(limit of|more than) 10\b"):
        read_table(book(data=ROWS))


def test_openpyxl_is_imported_only_when_needed():
    code = "import sys, aiclab.files; print('openpyxl' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_measured_tables_read_as_pandas_reads_them():
    folder = Path(os.environ.get("AICLAB_DATA", "absent"))
    paths = [*folder.glob("*.csv"), *folder.glob("published/*.csv")]
    if not paths:
        pytest.skip("the measured tables are not on this machine")
    for path in paths:
        assert_frame_equal(read_table(path), pd.read_csv(path, comment="#"))


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["Plate 4"], [], ["Operator", "Kim"], *ROWS[:2], [], ["# a, b"], *ROWS[2:]],
        [[], *([None, *row] for row in ROWS)],
        [[f" {cell} " for cell in row] for row in ROWS],
    ],
    ids=["clean", "title and comment", "offset", "numbers as text"],
)
def test_workbooks(book, rows):
    assert_frame_equal(read_table(book(data=rows)), pd.DataFrame(COLUMNS))


def test_workbook_numbers_are_never_in_doubt(book):
    assert read_table(book(data=[["# cells", "x"], [1, 950], [2, 1.785]]))["x"].tolist() == [950, 1.785]


def test_workbook_with_decimal_commas_in_text(book):
    path = book(data=[["x"], [2.5], ["1,5"], ["1.780"]])
    assert read_table(path, decimal=",")["x"].tolist() == [2.5, 1.5, 1780]


def test_choosing_a_sheet(book):
    path = book(notes=[["hello"]], data=ROWS)
    with pytest.raises(ValueError, match=r"\['notes', 'data'\].*sheet="):
        read_table(path)
    with pytest.raises(ValueError, match="'data'.*sheet="):
        read_table(path, sheet="Data")
    assert_frame_equal(read_table(path, sheet="data"), pd.DataFrame(COLUMNS))


def test_formulas_give_their_stored_value(book):
    path = book(data=[["x"], [4], ["=A2*2"], [5]], edit=(b"</f><v/>", b"</f><v>8</v>"))
    assert read_table(path)["x"].tolist() == [4, 8, 5]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["x", "y"], [1, "=A2*2"]], "cell B2.*no stored value.*save it again"),
        ([["x", "y"], [1, "1.780"]], "row 2, column 'y'.*'1.780'.*decimal="),
        ([[], ["id", "y"], ["a\nb", 1], [], ["c", "lost"]], "row 5, column 'y': 'lost'"),
        ([["x"], [1.5], [datetime(2020, 5, 1)], [2.5]], "row 3, column 'x': '2020-05-01"),
        ([], "no data"),
    ],
)
def test_workbook_refusals(book, rows, message):
    with pytest.raises(ValueError, match=message):
        read_table(book(data=rows))


def cells_of(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.values]


def test_save_makes_the_folder_and_leaves_out_a_plain_index(tmp_path):
    path = tmp_path / "new" / "folder" / "out.xlsx"
    assert save_table(pd.DataFrame(COLUMNS), str(path)) == path
    assert cells_of(path) == ROWS


@pytest.mark.parametrize("text", ["=SUM(A1)", "#N/A", "<b>", "+1", "007", " a\nb ", "tile_x0012_y0034"])
def test_saved_text_stays_text(tmp_path, text):
    table = pd.DataFrame({text: [text]}, index=pd.Index([text], name=text))
    page = openpyxl.load_workbook(save_table(table, tmp_path / "out.xlsx")).active
    assert [(cell.value, cell.data_type) for row in page for cell in row] == [(text, "s")] * 4


def test_save_multiindex_and_special_values(tmp_path):
    table = pd.DataFrame(
        [[np.inf, NAN], [-np.inf, 1.5]],
        index=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["gene", "k"]),
        columns=pd.MultiIndex.from_tuples([("mu", "low"), ("mu", "high")]),
    )
    assert cells_of(save_table(table, tmp_path / "out.xlsx")) == [
        [None, None, "mu", "mu"],
        ["gene", "k", "low", "high"],
        ["a", 1, "inf", None],
        ["a", 2, "-inf", 1.5],
    ]


def test_save_other_kinds_of_value(tmp_path):
    row = {"a": True, "b": pd.NA, "c": ("x", "y"), "d": pd.Timestamp("2020-05-01"), "e": 10**17 + 1}
    path = save_table(pd.DataFrame([row], index=[7]), tmp_path / "out.xlsx")
    assert cells_of(path)[1] == [7, True, None, "('x', 'y')", datetime(2020, 5, 1), "100000000000000001"]


def test_a_saved_table_reads_back(tmp_path):
    table = pd.DataFrame({"aic": [10.125, np.inf], "weight": [0.5, NAN]}, index=["one", "=two"])
    assert_frame_equal(read_table(save_table(table, tmp_path / "out.xlsx")), table)


@pytest.mark.parametrize(("name", "title"), [(None, "value"), ("estimate", "estimate")])
def test_save_a_series(tmp_path, name, title):
    path = save_table(pd.Series({"mu": 3.5, "b": 2}, name=name), tmp_path / "out.xlsx")
    assert cells_of(path) == [[None, title], ["mu", 3.5], ["b", 2]]


def test_save_a_sheet_for_each_table(tmp_path):
    path = save_table({"Sheet": pd.DataFrame(COLUMNS), "=notes & <b>": pd.Series(["=A1"])}, tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(path).sheetnames == ["Sheet", "=notes & <b>"]
    assert_frame_equal(read_table(path, sheet="Sheet"), pd.DataFrame(COLUMNS))
    assert read_table(path, sheet="=notes & <b>")["value"].tolist() == ["=A1"]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"a": [0, 0, 0, 1, 1], "b": [1, 2, 3, 4, 5]}).describe(),
        pd.DataFrame({"estimate": [1.5, 4, 2, 9]}, ["sd", "n", "mean", "total"]),
        pd.DataFrame({"model": ["line", "curve", "mean"], "n_params": [3, 4, 2], "aic": [10.5, 12.5, 40]}),
        pd.DataFrame({"x": [1, 2]}, pd.MultiIndex.from_tuples([("a", "mu"), ("a", "b")])),
        pd.DataFrame({"gene": ["nan", "NA", "#1"], "dish": ["01", "02", "1.250"], "x": [1.25, 2, 1e-20]}),
    ],
    ids=["describe", "parameters", "ranking", "two levels", "labels"],
)
def test_results_that_resemble_summaries_read_back_whole(tmp_path, table):
    assert_frame_equal(read_table(save_table(table, tmp_path / "out.xlsx")), table)


def test_save_never_overwrites(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("mine")
    names = [save_table(pd.DataFrame(COLUMNS), path).name for _ in range(2)]
    assert names == ["out-2.xlsx", "out-3.xlsx"]
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    ("table", "name", "message"),
    [
        (pd.DataFrame(COLUMNS), "out.csv", "only .xlsx.*'out.xlsx'"),
        (pd.DataFrame({"x": ["a\x07"]}), "out.xlsx", "A2.*control characters"),
        (pd.DataFrame({"x": ["a" * 32_768]}), "out.xlsx", "A2.*32,767"),
        (pd.DataFrame(np.zeros((1, 16_385))), "out.xlsx", "16,384 columns"),
        ({}, "out.xlsx", "takes a DataFrame"),
        ({"mu": 1.5}, "out.xlsx", "takes a DataFrame.*not 1.5"),
        ({"a": pd.Series([1]), "A": pd.Series([2])}, "out.xlsx", "called 'A'"),
        *(({name: pd.Series([1])}, "out.xlsx", "31 characters") for name in ["", "a/b", "mu[1]", "'a", "a" * 32]),
    ],
)
def test_save_refusals_leave_no_file(tmp_path, table, name, message):
    with pytest.raises(ValueError, match=message):
        save_table(table, tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_a_decimal_comma_beside_a_blank_is_not_taken_for_two_columns(tmp_path):
    (path := tmp_path / "table.csv").write_text("n;size\n0,5;1\nlost;2\n-0,01;\n")
    with pytest.raises(ValueError, match="line 3, column 'n': 'lost'"):
        read_table(path)
