"""Read a class list as instructors save it, and give each student a folder name that is safe."""

import codecs
import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import openpyxl

# Column titles, in lower case with only their letters. Of each kind, the earliest listed is used.
_FAMILY = ["lastname", "surname", "familyname", "last", "nachname", "nom", "apellidos"]
_GIVEN = ["firstname", "givenname", "forename", "first", "vorname", "prénom", "nombre"]
_WHOLE = ["fullname", "studentname", "name", "names", "student", "students"]
_ID = ["studentid", "studentnumber", "id", "idnumber", "sisuserid", "sid"]
_LOGIN = ["username", "netid", "login", "email", "emailaddress"]
_NOT_STUDENTS = {"Points Possible", "Student, Test"}  # rows that Canvas adds to its export
_TITLE_LINES = 10  # a course's name and the like may stand above the header
_FOLDER_BYTES = 60  # leaves room in a path on Windows
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # no folder's name on Windows

Rows = list[list[str]]


class Student(NamedTuple):
    name: str
    id: str  # empty if the roster gives none
    namesakes: int  # how many earlier rows have the same name and no id
    folder: str


def _clean(cell: object) -> str:
    """One line of printable text, with an accented letter spelt one way whatever saved it."""
    text = unicodedata.normalize("NFC", "" if cell is None else str(cell))
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ufeff\ufffe\uffff]", " ", text)
    return " ".join(text.split())


def _title(cell: str) -> str:
    return "".join(filter(str.isalnum, _clean(cell).casefold()))


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    if b"\0" in data:
        raise ValueError("it is not text. Save it as CSV or xlsx.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252")  # Excel's plain "CSV"


def _tidy(rows: Sequence[Sequence[object]]) -> Rows:
    cleaned = [[_clean(cell) for cell in row] for row in rows]
    return [row for row in cleaned if any(row)]


def _readings(path: Path) -> list[Rows]:
    """The file's rows: a workbook's first sheet, or text as each likely separator splits it."""
    data = path.read_bytes()
    if path.suffix.lower() == ".xlsx":
        sheet = openpyxl.load_workbook(io.BytesIO(data), data_only=True).worksheets[0]
        return [_tidy(list(sheet.values))]
    text = _decode(data)
    readings = []
    for separator in ",;\t":
        # Strictly, or a stray quotation mark would swallow the students below it.
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
        try:
            readings.append(_tidy(list(reader)))
        except csv.Error:
            continue
    if not readings:
        raise ValueError("a quotation mark is out of place.")
    return sorted(readings, key=lambda rows: -sum(map(len, rows)))  # the best split first


def _find(titles: list[str], known: list[str]) -> list[int]:
    return [titles.index(title) for title in known if title in titles]


def _name_columns(header: list[str], asked: Sequence[str]) -> list[int]:
    """The columns that make up a name. There are none if this row is no header."""
    titles = [_title(cell) for cell in header]
    if asked:
        found = _find(titles, [_title(title) for title in asked])
        return found if len(found) == len(asked) else []
    family = _find(titles, _FAMILY)[:1]
    given = _find(titles, _GIVEN)[:1]
    whole = _find(titles, _WHOLE)[:1]
    if family and given:
        return family + given
    if whole and given:  # as in "Name; Vorname"
        return whole + given
    return whole or family or given or _find(titles, _LOGIN + _ID)[:1]


def _under_header(header: list[str], rows: Rows, columns: list[int]) -> list[tuple[str, str]]:
    """Each row's name and id."""
    ids = _find([_title(cell) for cell in header], _ID + _LOGIN)
    entries = []
    for row in rows:
        if len(header) == 1:  # a comma here is part of the name
            row = [", ".join(filter(None, row))]
        if any(row[len(header) :]):
            raise ValueError(f"the row {row} has more cells than the header. Quote its commas.")
        row = row + [""] * len(header)
        name = ", ".join(row[i] for i in columns if row[i])
        number = next((row[i] for i in ids if row[i]), "")
        if (name or number) and name not in _NOT_STUDENTS:
            entries.append((name or number, number))
    return entries


def _entries(readings: list[Rows], asked: Sequence[str]) -> list[tuple[str, str]]:
    """Each student's name and id, from a table with a header or else from a plain list."""
    for rows in readings:
        for i, row in enumerate(rows[:_TITLE_LINES]):
            columns = _name_columns(row, asked)
            if columns and (i == 0 or len(row) > 1 or asked):
                return _under_header(row, rows[i + 1 :], columns)
    rows = readings[0]
    if asked and rows:
        raise ValueError(f"no header has {list(asked)}. The first row is {rows[0]}.")
    if rows and all(sum(map(bool, row)) > 2 for row in rows):
        raise ValueError(f"which of {rows[0]} holds the names? Say so with --column TITLE.")
    return [(", ".join(filter(None, row)), "") for row in rows]


def _safe(name: str) -> str:
    """The name's letters, accents and digits, with an underscore for each run of anything else."""
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in name)
    short = kept.strip().encode()[:_FOLDER_BYTES].decode(errors="ignore")
    stem = "_".join(short.split()) or "student"
    return f"{stem}_" if _DEVICE.fullmatch(stem) else stem


def read_roster(path: Path, columns: Sequence[str] = ()) -> list[Student]:
    """The students in a file. Two rows are one student only if they give one name and id."""
    try:
        entries = _entries(_readings(path), columns)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        reason = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise SystemExit(f"Can't read the roster {path}: {reason}") from None
    if not entries:
        raise SystemExit(f"The roster {path} names no students.")

    students = []
    seen: Counter[tuple[str, str]] = Counter()
    stems: Counter[str] = Counter()
    for name, number in entries:
        namesakes = seen[name, number]
        seen[name, number] += 1
        if namesakes and number:
            continue
        stem = _safe(name)
        folded = stem.upper().casefold()  # most disks take "LEE" and "Lee" for one folder
        stems[folded] += 1
        folder = stem if stems[folded] == 1 else f"{stem}-{stems[folded]}"  # no stem has a hyphen
        students.append(Student(name, number, namesakes, folder))
    return students
