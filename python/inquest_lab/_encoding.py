"""Contracts and actions, from Python's values to JSON."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import NoReturn

from ._program import InquestError

# The program takes no more. This also ends the walk through a list that holds itself.
LEVELS = 128
# No longer list fits in a contract, and a range can be of any length at no cost.
ITEMS = 4_000_000
TIME_KINDS = ("m", "M")


def _refuse(place: str, fault: str, hint: str) -> NoReturn:
    raise InquestError(f"{f'`{place[:200]}`' if place else 'that'} cannot be written as JSON: {fault}", hint)


def _kind(value: object) -> str:
    """NumPy's letter for the type of an array's items. It is empty for any other value."""
    return getattr(getattr(value, "dtype", None), "kind", "")


def _remedy(value: object) -> str:
    kind = _kind(value)
    if hasattr(value, "to_dict") and hasattr(value, "columns"):
        return 'give its rows, with `to_dict("records")`'
    if kind in TIME_KINDS or type(value).__module__ == "datetime" or hasattr(value, "isoformat"):
        return 'give a text, such as "90s" or "2030-01-31"'
    if kind == "f":
        return "round it to an ordinary float, with `astype(float)`"
    if isinstance(value, (set, frozenset)):
        return "make a list of it, with `sorted(...)`"
    if isinstance(value, Iterable) and not isinstance(value, (bytes, bytearray)) and not kind:
        return "make a list of it, with `list(...)`"
    return "give numbers, texts, lists and dicts"


def _plain(value: object, place: str, levels: int) -> object:
    if levels > LEVELS:
        _refuse(place, f"it has over {LEVELS} levels", "nest it less")
    if isinstance(value, float) and not math.isfinite(value):
        _refuse(place, f"it is {value}", "give a finite number, or leave it out")
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        _refuse(place, "it has more than 64 bits, and would be rounded", "give it as a text")
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {key: _plain(one, f"{place}.{key}" if place else str(key), levels + 1) for key, one in value.items()}
    if isinstance(value, (list, tuple, range)):
        if value[ITEMS : ITEMS + 1]:
            _refuse(place, f"it has over {ITEMS} items", "give fewer, or use `ranges`")
        return [_plain(one, f"{place}[{index}]", levels + 1) for index, one in enumerate(value)]
    # An array of times would become a list of nanoseconds, and a long double stays as it is.
    if hasattr(value, "tolist") and _kind(value) not in TIME_KINDS:
        listed = value.tolist()
        if type(listed) is not type(value):
            return _plain(listed, place, levels)
    _refuse(place, f"it is of type {getattr(value, 'dtype', type(value).__name__)}", _remedy(value))


def encode(value: object) -> str:
    """JSON, in which a path is a text, and a range or an array is a list."""
    try:
        return json.dumps(_plain(value, "", 0))
    except TypeError as error:
        _refuse("", str(error), "give texts as keys")
