"""The usual ways to answer the benchmark's questions. Each gives its trials, and whether its answer is right."""

from __future__ import annotations

import itertools
import math
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from SALib.analyze import sobol as analysis
from SALib.sample import sobol as sampling
from SALib.test_functions import Ishigami
from scipy import special, stats
from studies import LEVEL

Answer = tuple[int, bool]
Chance = Callable[[Any], Any]

GRID = np.linspace(0, 1, 41)


def evidence_above(chance: float, wins: Any, losses: Any) -> Any:
    """The logarithm of the likelihood ratio against `chance`, averaged evenly over all higher chances."""
    with np.errstate(divide="ignore"):
        mixture = special.betaln(wins + 1, losses + 1) + stats.beta.logsf(chance, wins + 1, losses + 1)
    return mixture - math.log(1 - chance) - wins * math.log(chance) - losses * math.log(1 - chance)


def tested_grid(chance: Chance, truth: float, precision: float, seed: int) -> Answer:
    """Runs the grid again and again, until sequential tests at its points bracket the crossing."""
    random = np.random.default_rng(seed)
    wins = np.zeros(len(GRID))
    for rounds in itertools.count(1):
        wins += random.random(len(GRID)) < chance(GRID)
        above = GRID[evidence_above(0.5, wins, rounds - wins) >= math.log(2 / LEVEL)]
        below = GRID[evidence_above(0.5, rounds - wins, wins) >= math.log(2 / LEVEL)]
        low, high = below.max(initial=-1), above.min(initial=2)
        if high - low <= 2 * precision + 1e-9:
            break
    return rounds * len(GRID), bool(low <= truth <= high)


def fitted_grid(chance: Chance, truth: float, precision: float, seed: int) -> Answer:
    """Runs the grid again and again, until a logistic regression has a narrow Wald interval for its midpoint."""
    random = np.random.default_rng(seed)
    design = np.column_stack([np.ones(len(GRID)), GRID])
    wins = np.zeros(len(GRID))
    for rounds in itertools.count(1):
        wins += random.random(len(GRID)) < chance(GRID)
        weights = np.zeros(2)
        for _ in range(25):
            fitted = special.expit(design @ weights)
            information = design.T @ (design * (rounds * fitted * (1 - fitted))[:, None]) + 1e-9 * np.eye(2)
            weights += np.linalg.solve(information, design.T @ (wins - rounds * fitted))
        middle = -weights[0] / weights[1]
        slope = np.array([1, middle]) / weights[1]
        reach = stats.norm.isf(LEVEL / 2) * math.sqrt(slope @ np.linalg.solve(information, slope))
        if rounds >= 3 and reach <= precision:
            break
    return rounds * len(GRID), bool(abs(middle - truth) <= reach)


def equal_shares(step: float, seed: int) -> Answer:
    """Runs all ten values in each round, until a sequential t test puts the leader ahead of each of the others."""
    losses = np.random.default_rng(seed).normal(step * np.arange(10), size=(5000, 10))
    for count in range(3, len(losses)):
        leader = losses[:count].mean(axis=0).argmin()
        lags = np.delete(losses[:count], leader, axis=1) - losses[:count, [leader]]
        explained = lags.sum(axis=0) ** 2 / (count + 1) / (lags**2).sum(axis=0)
        if (-count / 2 * np.log1p(-explained) - math.log(count + 1) / 2).min() >= math.log(4.5 / LEVEL):
            break
    return 10 * count, bool(leader == 0)


def rate_test(share: float, seed: int) -> Answer:
    """Shows by a sequential test that over 95% of trials meet a bound which `share` of them do.

    As in Inquest, half of the level is kept for showing the opposite.
    """
    counts = np.arange(1, 10_001)
    wins = np.cumsum(np.random.default_rng(seed).random(len(counts)) < share)
    is_shown = evidence_above(0.95, wins, counts - wins) >= math.log(2 / LEVEL)
    return int(counts[is_shown].min(initial=len(counts))), bool(is_shown.any())


def salib(truths: list[float], precision: float, knows_the_truth: bool, seed: int) -> Answer:
    """Doubles Saltelli's design until each bootstrap interval is narrow, or until each index is that near the truth."""
    problem = {"num_vars": 3, "names": ["x1", "x2", "x3"], "bounds": [[-math.pi, math.pi]] * 3}
    for power in itertools.count(5):
        inputs = sampling.sample(problem, 2**power, calc_second_order=False, seed=seed)
        found = analysis.analyze(
            problem, Ishigami.evaluate(inputs), calc_second_order=False, conf_level=1 - LEVEL, seed=seed
        )
        values, reaches = (np.concatenate([found[f"S1{end}"], found[f"ST{end}"]]) for end in ("", "_conf"))
        if (abs(values - truths) if knows_the_truth else reaches).max() <= precision:
            break
    return len(inputs), bool((abs(values - truths) <= reaches).all())


def git_bisect(repository: Path, first_bad: int) -> Answer:
    """Counts the two ends too, which its user must have tried."""

    def git(*words: str) -> str:
        return subprocess.check_output(["git", "-C", repository, *words], text=True, stderr=subprocess.STDOUT)

    git("bisect", "start", "HEAD", "first")
    log = git("bisect", "run", "sh", "-c", f'test "$(cat number)" -lt {first_bad}')
    culprit = int(git("show", "refs/bisect/bad:number"))
    git("bisect", "reset")
    return 2 + sum(line.startswith("running") for line in log.splitlines()), culprit == first_bad
