"""Look-alikes of what instruments and programs export, written from their formats."""

import re
from ast import literal_eval

import numpy as np
import openpyxl
import pytest

from aiclab.files import read_table

EXONS = [1, 3, 9, 2, 14, 5]
COUNTS = [0, 12, 340, 7, 1500, 33]
VALUES = [3.25, 8.5, 4.75, 9.0, 1.5, 7.25]


@pytest.fixture
def write(tmp_path):
    def write(rows, sep=",", name="export.txt"):
        path = tmp_path / name
        if name.endswith(".xlsx"):
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path)
        else:
            path.write_text("".join(sep.join(map(str, row)) + "\n" for row in rows), "utf-8")
        return path

    return write


def with_the_header_supplied(path, **options):
    """Read a file with the header= that its first refusal gives."""
    with pytest.raises(ValueError) as refusal:
        read_table(path, **options)
    (header,) = re.findall(r"header=(\d+|\(\d+, \d+\))", str(refusal.value))
    return read_table(path, header=literal_eval(header), **options)


@pytest.mark.parametrize("joint", [";", ","])
@pytest.mark.parametrize("least", [0, 1])
def test_featurecounts(write, joint, least):
    rows = [['# Program:featureCounts v2.0.6; Command:"featureCounts" "-a" "genes.gtf" "a.bam"']]
    rows.append(["Geneid", "Chr", "Start", "End", "Strand", "Length", "a.bam"])
    for gene, (exons, count) in enumerate(zip(EXONS, COUNTS, strict=True)):
        starts = 101 + 20 * np.arange(exons + least)
        lists = ["chr1"] * len(starts), starts, starts + 9, "+" * len(starts)
        rows.append([f"G{gene}", *(joint.join(map(str, one)) for one in lists), 10 * exons, count])
    table = read_table(write(rows, "\t"), columns=["Geneid", "a.bam"])
    assert table.to_dict("list") == {"Geneid": [f"G{k}" for k in range(6)], "a.bam": COUNTS}
    if joint == ";":
        assert read_table(write(rows, "\t"))["Start"][1].startswith("101;121;141")


@pytest.mark.parametrize("name", ["spots.csv", "spots.xlsx"])
@pytest.mark.parametrize("options", [{}, {"columns": "MEAN_INTENSITY_CH1"}])
def test_trackmate(write, name, options):
    rows = [
        ["LABEL", "ID", "TRACK_ID", "POSITION_X", "MANUAL_SPOT_COLOR", "MEAN_INTENSITY_CH1"],
        ["Label", "Spot ID", "Track ID", "X", "Manual spot color", "Mean intensity ch1"],
        ["Label", "Spot ID", "Track ID", "X", "Spot color", "Mean ch1"],
        ["", "", "", "(micron)", "", "(counts)"],
        *([f"ID{90 + k}", 90 + k, k // 3, 1.5 * k, "", value] for k, value in enumerate(VALUES)),
    ]
    table = with_the_header_supplied(write(rows, name=name), lines=True, **options)
    assert table["MEAN_INTENSITY_CH1"].to_dict() == dict(enumerate(VALUES, 5))


@pytest.mark.parametrize("outline", [1, 60])
@pytest.mark.parametrize("options", [{}, {"columns": "RES"}])
def test_fish_quant(write, outline, options):
    names = ["File", "Cell", "Pos_Y", "Pos_X", "Pos_Z", "AMP", "BGD", "RES"]
    names += [f"{part}_{k}" for part in ("Sigma", "Cent") for k in range(13)]
    rows = [
        ["FISH-QUANT", "v3a"],
        ["RESULTS OF SPOT DETECTION PERFORMED ON 03-Mar-2021 "],
        ["COMMENT", "first try, cy3"],
        ["FILE", "a.tif"],
        ["FILTERED", "a_filtered.tif"],
        ["PARAMETERS"],
        ["Pix-XY", "Pix-Z", "RI", "Ex", "Em", "NA", "Type"],
        [160, 300, 1.458, 568, 568, 1.25, "widefield"],
        ["ANALYSIS-SETTINGS ", "settings.txt"],
        ["CELL", "Cell_1"],
        ["X_POS", *range(outline), "END"],
        ["Y_POS", *range(outline), "END"],
        ["SPOTS"],
        names,
        *(["a.tif", "Cell_1", *(value + np.arange(-5, 27))] for value in VALUES),
    ]
    assert with_the_header_supplied(write(rows, "\t"), **options)["RES"].tolist() == VALUES


@pytest.mark.parametrize("second", [["µM", "%"], ["", "(a.u.)"]])
def test_a_row_of_units(write, second):
    rows = [["Plate 4"], ["dose", "response"], second, *enumerate(VALUES)]
    assert with_the_header_supplied(write(rows))["response"].tolist() == VALUES


def test_many_details_above_a_table(write):
    details = [[name, 7] for name in ("Gain", "Flashes", "Settle", "Lag", "Height")]
    rows = [*details, ["well", "dose", "y"], *(["B2", k, y] for k, y in enumerate(VALUES))]
    assert with_the_header_supplied(write(rows))["y"].tolist() == VALUES


def test_a_title_above_very_unequal_columns(write):
    rows = [["Lengths"], ["WT", "KO"], *([y, y] for y in VALUES), *([k] for k in range(40))]
    assert read_table(write(rows, name="a.xlsx")).count().to_dict() == {"WT": 46, "KO": 6}


def test_data_above_a_row_of_words_are_not_passed_over(write):
    with pytest.raises(ValueError, match="line 1 above it holds numbers"):
        read_table(write([["a", 2], ["b", "lost"], ["c", 3], ["d", 4]]))


@pytest.mark.parametrize("labels", [["03.1", "03.10", "04.2"], ["12.1", "12.10", "01.5"]])
def test_padded_labels_with_a_point_are_text(write, labels):
    rows = [["slide", "y"], *zip(labels, ["1,5", "2,25", "3"], strict=True)]
    assert read_table(write(rows, ";")).to_dict("list") == {"slide": labels, "y": [1.5, 2.25, 3]}
