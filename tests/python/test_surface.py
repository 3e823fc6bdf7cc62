"""All that a release of the package offered is still there. `RELEASED` only ever gains names and arguments."""

import inspect
import operator
from pathlib import Path

import inquest_lab
import pytest

# For each callable, the arguments that may be given by position, and those that need their names.
RELEASED = {
    "run": ("contract output", "detach driver reuse resume accept_runtime_change"),
    "open": ("directory", ""),
    "InquestError": ("cause hint", ""),
    "Campaign.status": ("self", ""),
    "Campaign.trials": ("self", ""),
    "Campaign.to_pandas": ("self", ""),
    "Campaign.wait": ("self timeout", ""),
    "Campaign.pause": ("self", "wait"),
    "Campaign.resume": ("self", "detach driver accept_runtime_change"),
    "Campaign.cancel": ("self", ""),
    "Campaign.steer": ("self advice", ""),
    "Campaign.verify": ("self", ""),
    "Campaign.fork": (
        "self output",
        "at max_trials instruction max_wall_seconds trust detach driver accept_runtime_change",
    ),
    "Campaign.best": ("self output", ""),
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_callable_takes_its_arguments_and_needs_no_new_one(name):
    by_position, by_name = (names.split() for names in RELEASED[name])
    signature = inspect.signature(operator.attrgetter(name)(inquest_lab))
    bound = signature.bind(*by_position, **{name: name for name in by_name})
    assert bound.arguments == {name: name for name in by_position + by_name}


def test_the_released_names_and_properties_are_there():
    assert {"Campaign", "Driver", "InquestError", "open", "run"} <= set(inquest_lab.__all__)
    assert isinstance(inquest_lab.Campaign.verdict, property) and isinstance(inquest_lab.Campaign.claims, property)


def test_the_released_attributes_are_there():
    error = inquest_lab.InquestError("a cause", "a hint")
    assert (error.cause, error.hint) == ("a cause", "a hint")
    assert inquest_lab.Campaign(Path("run")).directory == Path("run")
