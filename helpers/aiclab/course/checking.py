"""Try a student's function on an exercise's inputs, and say what is wrong with the result."""

import textwrap
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from .exercises import EXERCISES, RIGHT, Exercise

_TOO_LARGE = "Factorials, powers and long products can overflow or underflow. Work with their logs."


def check(number: str, answer: Callable[..., Any]) -> None:
    """Try a student's function on our inputs, and say how it went. It never stops Run All."""
    exercise = EXERCISES.get(str(number))
    if exercise is None:
        raise ValueError(
            f"There is no check for exercise {number!r}. "
            f"There are checks for {', '.join(EXERCISES)}."
        )
    with np.errstate(all="ignore"):  # an overflow is one of the mistakes to be recognised
        print(f"Exercise {number}: {_verdict(exercise, answer)}")


def _verdict(exercise: Exercise, answer: Callable[..., Any]) -> str:
    if not callable(answer):
        return "not checked. Give check the function itself: its name, with no brackets after it."
    results: list[np.ndarray] = []
    faults = []
    known = [list(exercise.answers(*case)) for case in exercise.cases]
    for case, answers in zip(exercise.cases, known):
        call = f"{getattr(answer, '__name__', 'answer')}({', '.join(map(_brief, case))})"
        try:
            result = answer(*deepcopy(case))
        except OverflowError:
            return f"not yet. {call} raised OverflowError.\n{_TOO_LARGE}"
        except Exception as error:
            reason = textwrap.shorten(str(error), 200)
            return f"not yet. {call} raised {type(error).__name__}: {reason}"
        if not results and (result is None or result is Ellipsis):
            return (
                "not attempted yet. (If you have tried it, does your function return its result?)"
            )
        gave, wanted = f"not yet. {call} gave {_brief(result)}.\n", _wanted(answers[0][0])
        numbers = _numbers(result)
        if numbers is None:
            return f"{gave}Return plain numbers. {wanted}"
        results.append(numbers)
        if not any(_same(numbers, value) for value, hint in answers if hint == RIGHT):
            faults.append((gave, wanted))
    if not faults:
        return "correct."
    gave, wanted = faults[0]
    return gave + (_hint(results, known) or wanted)


def _wanted(right: Any) -> str:
    size = np.size(right)
    return f"It should give {'one number' if size == 1 else f'{size} numbers'}: {_brief(right)}."


def _hint(results: list[np.ndarray], known: list[list[tuple[Any, str]]]) -> str | None:
    """The hint for a mistake that would give these results on every case, if there is one."""
    for answers in zip(*known):
        values, hints = zip(*answers)
        if all(map(_same, results, values)):
            return hints[0]
    pairs = [(result, answers[0][0]) for result, answers in zip(results, known)]
    for decimals in range(9):
        if all(_same(result, np.round(right, decimals)) for result, right in pairs):
            return "That is the right result, rounded. Leave the rounding out."
    finite = [_same(result, right) for result, right in pairs if np.isfinite(result).all()]
    if finite and all(finite):
        return f"It is right on other inputs. {_TOO_LARGE}"
    return None


def _numbers(value: Any) -> np.ndarray | None:
    """A value as an array with no axes of length one, or None if it is not made of numbers."""
    try:
        array = np.asarray(value)
    except TypeError, ValueError:  # such as a list of arrays of different lengths
        return None
    return array.squeeze().astype(float) if array.dtype.kind in "biuf" else None


def _same(result: np.ndarray, value: Any) -> bool:
    """Numbers that fail this tolerance also differ in the six digits that we print."""
    return result.shape == np.shape(value) and np.allclose(result, value, atol=1e-9, equal_nan=True)


def _brief(value: Any) -> str:
    """A value in a line or so, with the middle of a long array left out."""
    numbers = _numbers(value)
    if numbers is None:
        return f"{textwrap.shorten(repr(value), 80)} (of type {type(value).__name__})"
    text = np.array2string(
        numbers, separator=", ", formatter={"all": "{:.6g}".format}, threshold=12, edgeitems=2
    )
    return " ".join(text.split())
