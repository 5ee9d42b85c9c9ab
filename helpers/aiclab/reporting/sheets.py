"""Put a sheet's readings one below another, however they were laid out."""

from collections.abc import Collection
from textwrap import shorten
from typing import Any

import pandas as pd

from ..files.reading import Table
from ..files.summaries import statistic

Given = dict[str, Any]  # the arguments of `fit` by name, and any replicates
MIN_ROWS, MAX_CONDITIONS = 6, 12
BY_COLUMN = "column"  # replicate="column" makes each of the columns under one name a replicate
TEXTS = "condition", "replicate", "censored", "event"  # the roles that are read as typed
_YES_NO = {r"(?i)^(1([.,]0*)?|y|yes|true)$": "1", r"(?i)^(0([.,]0*)?|n|no|false)$": "0", "−": "-"}
_SPACES = "[ \u200b\ufeff]"  # some have no width
_MEANINGS = {
    "censored": "Type 0 for an exact value, 1 if the truth is at least that, and -1 if at most.",
    "event": "Type 1 where the end was seen, and 0 where the recording stopped first.",
}


def places(index: pd.Index) -> str:
    """As in "line 3, 8". Of many, it gives the first few."""
    return f"{index.name} {shorten(', '.join(map(str, index.unique())), 60)}"


def readings(
    table: Table, titles: list[str], roles: dict[str, str], control: Any, measured: Any
) -> tuple[Given, pd.DataFrame, list[str]]:
    """The readings under some titles with their roles, the table's other numbers, and notes.

    Several titles are conditions, and `measured` says what they hold. The `roles` name a column
    for x, the exposure and so on.
    """
    named = {role: name for role, name in roles.items() if name != BY_COLUMN or name in table.names}
    table.check_names([*titles, *named.values()])
    frame = table.frame([*named.values(), *_under(table, titles)])
    for name in named.values():
        if [*table.titles.values()].count(name) > 1:
            raise ValueError(
                f"several columns are called {name!r}. Put the conditions one below another, with "
                "one such column and one that names them; or if these agree, keep only the first."
            )

    parts = []
    notes: list[str] = []
    for title in titles:
        block, own = _under(table, [title]), []
        for number, name in enumerate(block, 1):
            label = table.subtitles.get(name) or str(number)
            if statistic(label) and len(block) > 1:
                raise ValueError(
                    f"the column {label!r} under {title} seems to sum up the others. Delete it "
                    "from a copy of the file; or if it holds readings, call it something else."
                )
            if 4 * frame[name].count() < frame[title].count() and not table.titles[name]:
                raise ValueError(
                    f"column {number} under {title} has no name, and far fewer numbers than the "
                    f"first. If they are readings, type {title} above each of its columns. If they "
                    "are a remark, type any other name above them."
                )
            part = {"condition": title, "replicate": label, "y": frame[name]}
            rows = pd.DataFrame(part | {role: frame[source] for role, source in named.items()})
            # A short column has no rows below its end.
            own.append(rows if named else rows.loc[: frame[name].last_valid_index()])
        parts.append(_complete(pd.concat(own), {"y": title} | named, notes))
        if len(block) > 1:
            notes.append(f"All {len(block)} columns under {title} were used.")
    headed = [*frame, *_under(table, {*table.names} - {*named.values()})]
    for name, column in table.columns.items():
        if not (name in headed or column.blank.all()):
            where = places(column.cells.index[~column.blank])
            notes.append(
                f"The cells with no name above them at {where} were not used. If they are "
                "readings, type the name of their column above them."
            )

    rows = pd.concat(parts)
    if len(rows) < MIN_ROWS:
        raise ValueError(f"{len(rows)} rows are too few to rank models. It takes {MIN_ROWS}.")
    names = {"y": titles[0] if len(titles) == 1 else measured or "the readings"} | roles
    given = {role: _checked(rows[role].rename(name), role) for role, name in names.items()}
    if "condition" in given or control is not None:
        given["group"] = _control_first(given.pop("condition", rows["condition"]), control)
    if "event" in given:
        given["censored"] = 1 - given.pop("event")
    # A column of words is all NaN here, but its name may still tell what it is for.
    others = table.numbers.reindex(rows.index, columns=table.columns).drop(columns=frame)
    return given, others, notes


def _under(table: Table, titles: Collection[str]) -> list[str]:
    """The columns under some titles: those that repeat one, and nameless ones close behind."""
    found, is_under = [], False
    for name, own in table.titles.items():
        filled = (~table.columns[name].blank).sum()
        if own or name in titles:
            is_under = name in titles or own in titles
        else:  # an empty column ends them, and so do words or one stray number
            is_under &= filled > 1 and name in table.numbers
        if is_under and filled:
            found.append(name)
    return found


def _complete(rows: pd.DataFrame, names: dict[str, str], notes: list[str]) -> pd.DataFrame:
    """The readings that have their numbers. A blank label may mean "as above", so it is refused."""
    for role, name in names.items():
        blank = rows.index[rows[role].isna()]
        if role in ("y", "x", "exposure", "trials"):
            if len(blank):
                notes.append(
                    f"Readings of {names['y']} left out: {len(blank)}, at {places(blank)}, where a "
                    f"cell under {name} is empty."
                )
            rows = rows.dropna(subset=role)
        elif len(blank):
            raise ValueError(f"column {name!r} is empty at {places(blank)}. Fill in every row.")
    return rows


def _checked(values: pd.Series, role: str) -> pd.Series:
    """A column as its role needs it: labels, answers of yes or no, or numbers."""
    if role in ("condition", "replicate"):
        looks = values.str.normalize("NFKC").str.casefold().replace(_SPACES, "", regex=True)
        for _, spellings in values.groupby(looks):
            if spellings.nunique() > 1:
                raise ValueError(
                    f"column {values.name!r} holds {list(spellings.unique())}. If they mean the "
                    "same, copy one to all their cells. If not, make them differ by more than "
                    "capitals, spaces or the kind of accent or µ."
                )
        return values
    numbers = pd.to_numeric(values.replace(_YES_NO, regex=True), errors="coerce")
    allowed = {"censored": [-1, 0, 1], "event": [0, 1]}.get(role, numbers.dropna())
    for line, cell in values[~numbers.isin(allowed)].items():
        raise ValueError(
            f"column {values.name!r} holds {cell!r} at {values.index.name} {line}. "
            + _MEANINGS.get(role, "Type a number in each of its cells, with no units.")
        )
    return numbers.astype(float)


def _control_first(labels: pd.Series, control: Any) -> pd.Series:
    found = list(labels.unique())
    if not 2 <= len(found) <= MAX_CONDITIONS:
        raise ValueError(
            f"it has {len(found)} condition(s), and 2 to {MAX_CONDITIONS} can be compared. Either "
            "set condition= to the column that names them, or list a column for each in columns=."
        )
    if control is not None and str(control) not in found:
        raise ValueError(
            f"control={control!r} is not among the conditions, which are {found}. Copy one from "
            "here, or set condition= to the column that holds it."
        )
    found.sort(key=lambda label: label != str(control))
    return labels.astype(pd.CategoricalDtype(found))
