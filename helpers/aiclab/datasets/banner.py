"""Say, so that nobody can miss it, that a stand-in has taken the place of a measured table."""

import sys

_HEADLINE = "SIMULATED DATA, not measurements"
_STYLE = (
    "background-color: #FFD54A; color: #000000; border: 4px solid #B3261E; padding: 12px; "
    "font-size: 16px"
)


def banner(text: str) -> str:
    """A box in HTML, which sets its own colours so as to stand out in any theme."""
    return (
        f'<div class="aiclab-simulated" role="note" style="{_STYLE}">'
        f"<strong>{_HEADLINE}.</strong> {text}</div>"
    )


def announce_stand_in(loader: str) -> None:
    """Show the banner in a notebook, or print it. It names no folder, as notebooks get shared."""
    sentences = [
        "The measured table is not available, so this is a simulated stand-in. Its numbers are "
        "evidence of nothing.",
        f"To learn why, and how to get the measured table, run al.datasets.{loader}().",
    ]
    text = "\n".join(["!" * 90, _HEADLINE, *sentences, "!" * 90])
    ipython = sys.modules.get("IPython")
    if ipython and ipython.get_ipython():
        ipython.display.display(
            {"text/html": banner(" ".join(sentences)), "text/plain": text}, raw=True
        )
    else:
        print(text, file=sys.stderr)
