"""Other people's text in a CSV cell, which a spreadsheet must not take for a formula."""

import re

# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one, quoted or not.
_CELL_START = r"(^|;)"
_FORMULA = r"""(?=['"\s]*[=+\-@\uff1d\uff0b\uff0d\uff20])"""
_NEEDS_GUARD, _GUARD = re.compile(_CELL_START + _FORMULA), re.compile(f"{_CELL_START}'{_FORMULA}")


def guarded(text: str) -> str:
    """With an apostrophe before whatever could start a formula."""
    return _NEEDS_GUARD.sub(r"\1'", text)


def unguarded(cell: str) -> str:
    return _GUARD.sub(r"\1", cell)
