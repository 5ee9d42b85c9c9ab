"""Rows of totals and averages are refused wherever they stand, and data that resemble them are read."""

import re
import statistics

import numpy as np
import openpyxl
import pytest

from aiclab.files import read_table

CELLS = "cell,len / c1,3.1 / c2,3.2 / c3,4.3 / c4,3.6"
NUMBERED = CELLS.replace("/ c", "/ ")
A, B = "A,1.5 / A,2.5 / A,3.1", "B,2.2 / B,4.1 / B,3.3"

SUMMARIES = {
    "subtotals": (f"group,len / {A} / Subtotal,7.1 / {B} / Subtotal,9.6", [5, 9]),
    "a grand total": (f"group,len / {A} / A total,7.1 / {B} / B total,9.6 / Grand Total,16.7", [5, 9, 10]),
    "one stale subtotal": (f"group,len / {A} / Subtotal,7.1 / {B} / Subtotal,8", [5, 9]),
    "above each group": (f"group,len / Mean A,2.37 / {A} / Mean B,3.2 / {B}", [2, 6]),
    "in the middle alone": (f"group,len / {A} / average:,2.4 / {B}", [5]),
    "unlabelled subtotals": (f"group,len / {A} / ,7.1 / {B} / ,9.6", [5, 9]),
    "groups at the foot": ("g,id,y / A,p,1 / A,q,2 / B,r,5 / B,s,8 / A,Mean,1.5 / B,Mean,6.5", [6, 7]),
    "beside a dose and a day": (
        "dose,day,id,y / 5,1,p,1 / 5,1,q,2 / 5,1,Sum,3 / 9,1,r,5 / 9,1,s,8 / 9,1,Sum,13",
        [4, 7],
    ),
    "a block": (f"{CELLS} / Mean length,3.55 / SD,0.53 / SEM,0.27 / n,4", [6, 7, 8, 9]),
    "a block on top": (CELLS.replace("len /", "len / n,4 / Mean,3.55 / CV (%),15 /"), [2, 3, 4]),
    "a deviation alone": (f"{CELLS} / Std. Dev.,0.54", [6]),
    "a count alone": (f"{CELLS} / N =,4", [6]),
    "extremes": (f"{CELLS} / Min,3.1 / Max,4.3", [6, 7]),
    "above a footnote": (f"{CELLS} / Median,3.4 / measured in May,", [6, 7]),
    "out of date": (f"{CELLS} / Mean,3.7", [6]),
    "a total beside averages": ("id,n,x,y / a,4,1,5 / b,6,3,7 / Total,10,2,6", [4]),
    "set off": (f"{CELLS} /  / ,3.55", [7]),
    "set off and rounded": (f"{CELLS} / , / ,3.6 / ,0.5", [7, 8]),
    "set off and rounded to a count": ("g,n / a,2 / b,7 / c,4 /  / ,4 / ,3", [6, 7]),
    "with no label": (f"{CELLS} / ,3.55", [6]),
    "under numbered cells": (f"{NUMBERED} / Mean,3.55", [6]),
    "under numbered cells with no label": (f"{NUMBERED} / ,3.55", [6]),
    "under a single column": ("len / 3.1 / 3.2 / 4.3 / 3.6 /  / 3.55", [7]),
    "labelled on the right": ("len,note / 3.1, / 3.2, / 4.3, / 3.6, / 3.55,mean", [6]),
    "plain sums": ("x,y / 1,2 / 3,4 / 5,6 / 9,12", [5]),
    "a bare mean and deviation": ("len / 3.1 / 3.2 / 4.3 / 3.6 / 3.55 / 0.5447", [6, 7]),
    "a mean in another language": ("id,y / a,3 / b,4 / c,6 / Promedio,4.33", [5]),
    "means under unequal columns": ("wt,ko / 3,4 / 5,6 / 6,9 / 4.667,2 / ,5.25", [5, 6]),
    "sums under unequal columns": ("wt,ko / 3,4 / 5,6 / 6,9 / 14,2 / ,21", [6]),
    "joined by an underscore": ("id,y / a,3 / b,4 / c,6 / wt_total,13 / d,1 / e,3", [5]),
    "unlabelled subtotals of counts": ("g,n / A,1 / A,2 / ,3 / B,2 / B,4 / ,6 / C,20 / C,9 / C,7", [4, 7]),
    "a whole mean under counts": ("g,n / a,2 / b,7 / c,3 / ,4", [5]),
    "a blank label on the mean, if only by chance": ("group,n / A,2 / A,6 / A,4 / ,4 / B,7 / B,4", [5]),
    "numbered means": (f"group,len / {A} / {B} / Mean 1,2.37 / Mean 2,3.2", [8, 9]),
    "sums in another language": ("id,x,y / a,1,2 / b,3,4 / c,5,6 / Razem,9,12", [5]),
}
DATA = {
    "a fraction called total": "part,y / total,9 / free,2 / bound,3 / total,8 / free,1 / bound,4",
    "a last group called total": "part,y / a,1 / a,2 / b,3 / b,2 / c,1 / c,3 / Total,7 / Total,8",
    "a sample called total": "id,y / a,1 / b,2 / Total RNA,7 / c,3",
    "genes": "gene,a,b / wg,3,8 / sd,11,30 / N,7,0 / Max,2,1 / hh,5,9",
    "minutes": "t,y / 0 min,1 / 5 min,1 / 10 min,1 / 20 min,3",
    "yes and no": "ok,y / Y,3 / Y,5 / N,2 / Y,1 / N,7 / N,4",
    "features of cells": "cell,of,y / " + " / ".join(f"{i},a,9 / {i},b,7 / {i},mean grey,4{i}" for i in range(7)),
    "unequal columns": "wt,ko / 4,2 / 7,4 / 5,3 / ,3",
    "a blank label": "group,n / A,2 / A,9 / A,5 / ,8 / B,7 / B,4",
    "a blank cell in a lone column": "n / 2 / 7 / 4 /  / 3 / 6",
    "a sample called N": "id,n / K,2 / L,7 / M,4 / N,8 / O,6 / P,1",
    "groups set apart": "group,n / A,2 / A,4 / A,3 /  / B,3 / B,5",
    "labels on the right": "n,group / 2,A / 4,A / 3,A /  / 8,B / 5,B",
    "double spacing": "n /  / 2 /  / 4 /  / 7",
}


def write(folder, content):
    path = folder / "table.csv"
    path.write_text(content.replace(" / ", "\n"))
    return path


def refused_lines(path, **options):
    with pytest.raises(ValueError, match="summary seems.*Delete such rows.*keep_summaries=True") as refusal:
        read_table(path, **options)
    assert "text=" not in str(refusal.value)
    return [int(number) for number in re.findall(r"(?:line|row) (\d+)", str(refusal.value))]


@pytest.mark.parametrize(("content", "lines"), SUMMARIES.values(), ids=SUMMARIES)
def test_summaries_are_refused_by_line_and_deleting_them_is_enough(tmp_path, content, lines):
    assert refused_lines(write(tmp_path, content)) == lines
    rest = [row for line, row in enumerate(content.split(" / "), 1) if line not in lines]
    assert len(read_table(write(tmp_path, " / ".join(rest)))) == sum(bool(row.strip(",")) for row in rest[1:])


@pytest.mark.parametrize("content", DATA.values(), ids=DATA)
def test_data_that_resemble_summaries_are_read(tmp_path, content):
    assert len(read_table(write(tmp_path, content))) == sum(map(bool, content.split(" / ")[1:]))


@pytest.mark.parametrize("options", [{"text": "cell"}, {"columns": "len"}])
@pytest.mark.parametrize("label", ["Mean", ""])
def test_only_one_keyword_keeps_a_summary(tmp_path, options, label):
    path = write(tmp_path, f"{NUMBERED} / {label},3.55")
    assert refused_lines(path, **options) == [6]
    assert read_table(path, keep_summaries=True, **options)["len"].tolist() == [3.1, 3.2, 4.3, 3.6, 3.55]


def test_a_sheet_names_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Lengths"], ["cell", "len"], [1, 3.1], [2, 3.2], [3, 4.3], [], ["Mean", 10.6 / 3]]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    assert refused_lines(tmp_path / "book.xlsx") == [7]


@pytest.mark.parametrize("seed", range(15))
def test_a_summary_of_any_group_is_found_and_its_data_alone_are_read(tmp_path, seed):
    rng = np.random.default_rng(seed)
    label, function = [("Total", sum), ("Mean", statistics.mean), ("SD", statistics.stdev)][seed % 3]
    groups = [(rng.gamma(4, size=rng.integers(3, 9)) * 10.0 ** (seed % 5)).round(2).tolist() for _ in range(3)]
    rows = [f"{name},{value}" for name, values in zip("ABC", groups, strict=True) for value in values]
    assert len(read_table(write(tmp_path, " / ".join(["group,y", *rows])))) == len(rows)
    chosen = int(rng.integers(3))
    end = sum(map(len, groups[: chosen + 1]))
    rows.insert(end, f"{label},{function(groups[chosen]):.{rng.integers(1, 6)}f}")
    assert refused_lines(write(tmp_path, " / ".join(["group,y", *rows]))) == [end + 2]
