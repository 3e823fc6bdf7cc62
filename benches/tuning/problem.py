"""What a tuner is asked to lower, and how far its runs have got."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Point = Mapping[str, Any]
# Ranges are written as in a contract.
Ranges = dict[str, dict[str, Any]]

# The runs that every tuner may make, and the effort that a run of a problem with `train` has at most.
RUNS = 100
EPOCHS = 27


@dataclass(frozen=True)
class Problem:
    family: str
    name: str
    ranges: Ranges
    start: dict[str, Any]
    # The true losses of a point.
    losses: Callable[[Point], list[float]]
    # The deviation of the logarithm of the factor by which a run's distance from `floor` is off.
    noise: float = 0
    floor: float = 0
    # With two losses, the corner up to which the area behind the front is measured.
    corner: tuple[float, float] | None = None
    # The loss after each epoch in turn, where a run can be cut short.
    train: Callable[[Point], Iterator[float]] | None = None


@dataclass(frozen=True)
class Run:
    cost: int
    # They are empty unless it ran at the full effort.
    losses: list[float] = field(default_factory=list)


def is_active(problem: Problem, name: str, point: Point) -> bool:
    return all(point.get(other) == value for other, value in problem.ranges[name].get("when", {}).items())


def area_behind(points: Sequence[list[float]], corner: tuple[float, float]) -> float:
    area = 0.0
    ceiling = corner[1]
    for x, y in sorted(points):
        if x < corner[0] and y < ceiling:
            area += (corner[0] - x) * (ceiling - y)
            ceiling = y
    return area


def score(problem: Problem, runs: Sequence[Run]) -> float:
    """The least true loss among the runs, or the area behind their front, negated."""
    points = [run.losses for run in runs if run.losses]
    if problem.corner:
        return -area_behind(points, problem.corner)
    return min((losses[0] for losses in points), default=float("inf"))


def cost_to_reach(problem: Problem, runs: Sequence[Run], target: float) -> int | None:
    reached = (count for count in range(1, len(runs) + 1) if score(problem, runs[:count]) <= target)
    count = next(reached, None)
    return None if count is None else sum(run.cost for run in runs[:count])
