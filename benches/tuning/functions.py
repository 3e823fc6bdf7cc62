"""COCO's functions, noisy forms of them, and the ZDT problems."""

import math
import random
from typing import Any

import cocoex
from problem import Point, Problem, Ranges

NOISE = 0.2


def drawn_start(name: str, ranges: Ranges) -> dict[str, Any]:
    dice = random.Random(name)
    return {
        key: dice.randint(own["min"], own["max"])
        if own.get("integer")
        else round(dice.uniform(own["min"], own["max"]), 3)
        for key, own in ranges.items()
    }


def coco(family: str, suite: str, number: int, dimensions: int, noise: float = 0) -> Problem:
    function = cocoex.Suite(suite, "", "").get_problem_by_function_dimension_instance(number, dimensions, 1)
    ranges: Ranges = {}
    for at, (low, high) in enumerate(zip(function.lower_bounds, function.upper_bounds)):
        is_whole = at < function.number_of_integer_variables
        whole = {"min": int(low), "max": int(high), "integer": True}
        ranges[f"x{at:02}"] = whole if is_whole else {"min": float(low), "max": float(high)}
    name = f"f{number}, {dimensions}"
    floor = float(cocoex.BareProblem(suite, number, dimensions, 1).best_value()) if noise else 0

    def losses(point: Point) -> list[float]:
        return [float(function([point[key] for key in ranges]))]

    return Problem(family, name, ranges, drawn_start(name, ranges), losses, noise, floor)


def zdt(number: int, dimensions: int) -> Problem:
    ranges: Ranges = {f"x{at:02}": {"min": 0.0, "max": 1.0} for at in range(dimensions)}

    def losses(point: Point) -> list[float]:
        first, *rest = (point[key] for key in ranges)
        distance = 1 + 9 * sum(rest) / len(rest)
        if number == 6:
            first = 1 - math.exp(-4 * first) * math.sin(6 * math.pi * first) ** 6
            distance = 1 + 9 * (sum(rest) / len(rest)) ** 0.25
        ratio = first / distance
        ripple = ratio * math.sin(10 * math.pi * first) if number == 3 else 0
        return [first, distance * (1 - (ratio**2 if number in (2, 6) else math.sqrt(ratio)) - ripple)]

    name = f"ZDT{number}, {dimensions}"
    return Problem("ZDT", name, ranges, drawn_start(name, ranges), losses, corner=(1.1, 11))


def problems() -> list[Problem]:
    return [
        *(coco("bbob", "bbob", number, (2, 3, 5, 10, 20)[number % 5]) for number in range(1, 25)),
        *(coco("bbob-mixint", "bbob-mixint", number, (5, 10, 20, 5)[number // 2 % 4]) for number in range(1, 25, 2)),
        *(coco("noisy bbob", "bbob", number, (2, 5, 10, 3, 20)[number // 2 % 5], NOISE) for number in range(2, 25, 2)),
        *(zdt(*size) for size in ((1, 5), (2, 10), (3, 5), (6, 5), (3, 10), (1, 20))),
    ]
