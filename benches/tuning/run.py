"""Sets Inquest's tuning beside Optuna's: run.py INQUEST [SEEDS] [FAMILY]...

The target of a problem is the median score that TPE has after 100 runs. The table gives the runs that each tuner takes
to reach it, or the epochs under `effort`, as a geometric mean over problems and seeds. One that does not get there
counts as twice what TPE spent. Every third problem was left unseen while Inquest's optimiser was worked on.
"""

from __future__ import annotations

import functools
import math
import os
import statistics
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import campaign
import functions
import learners
import peers
from problem import Problem, Run, cost_to_reach, score

TUNERS = ["Inquest", "TPE", "CMA-ES", "NSGA-II", "GP"]


@dataclass(frozen=True)
class Result:
    family: str
    is_unseen: bool
    # By the tuner, for each seed.
    costs: dict[str, list[int | None]]
    cost_of_a_miss: float
    closing_runs: list[int]


@functools.cache
def problems() -> list[Problem]:
    return [*functions.problems(), *learners.problems()]


def compare(number: int, program: str, seeds: int) -> Result:
    warnings.simplefilter("ignore")
    problem = problems()[number]
    first, *others = peers.names(problem)
    runs: dict[str, list[list[Run]]] = {first: [peers.tune(problem, first, seed, -math.inf) for seed in range(seeds)]}
    target = statistics.median(score(problem, own) for own in runs[first])
    for peer in others:
        runs[peer] = [peers.tune(problem, peer, seed, target) for seed in range(seeds)]
    campaigns = [campaign.tune(problem, program, seed) for seed in range(seeds)]
    runs["Inquest"] = [own for own, _ in campaigns]
    costs = {tuner: [cost_to_reach(problem, own, target) for own in each] for tuner, each in runs.items()}
    print(problem.family, problem.name, costs, file=sys.stderr, flush=True)
    spent = statistics.median(sum(run.cost for run in own) for own in runs[first])
    return Result(problem.family, number % 3 == 2, costs, 2 * spent, [count for _, count in campaigns])


def cell(results: list[Result], tuner: str) -> str:
    found = [(cost, result.cost_of_a_miss) for result in results for cost in result.costs.get(tuner, [])]
    if not all(tuner in result.costs for result in results):
        return ""
    mean = statistics.geometric_mean(cost or of_a_miss for cost, of_a_miss in found)
    return f"{mean:.0f} ({sum(cost is None for cost, _ in found)})"


def main() -> None:
    program = str(Path(sys.argv[1]).resolve())
    seeds = int(sys.argv[2]) if len(sys.argv) > 2 else 3
    numbers = [at for at, problem in enumerate(problems()) if problem.family in (sys.argv[3:] or [problem.family])]
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(functools.partial(compare, program=program, seeds=seeds), numbers))
    groups = {result.family: [own for own in results if own.family == result.family] for result in results}
    groups["All but effort"] = [result for result in results if result.family != "effort"]
    groups["Of those, unseen"] = [result for result in groups["All but effort"] if result.is_unseen]
    print(f"| Family | Problems | {' | '.join(TUNERS)} | Runs after the search |\n|{'---|' * (len(TUNERS) + 3)}")
    for name, group in groups.items():
        if group:
            closing = statistics.median(count for result in group for count in result.closing_runs)
            print(f"| {name} | {len(group)} | {' | '.join(cell(group, tuner) for tuner in TUNERS)} | {closing:.0f} |")


if __name__ == "__main__":
    main()
