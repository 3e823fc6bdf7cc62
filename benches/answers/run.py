"""Counts the trials that an answer takes, for Inquest and for the usual way, and how many answers are wrong.

Inquest runs a real program, and every trial that it starts counts. The peers draw from the same distributions.
"""

from __future__ import annotations

import argparse
import random
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
import studies
from peers import Answer

PRECISION = 0.025
COMMITS = 1000
INDICES = [0.313905, 0.442411, 0.0, 0.557589, 0.442411, 0.243684]
# By name: the chance of a yes, in awk and in Python, at a place that lies `past` the crossing.
RESPONSES: dict[str, tuple[str, peers.Chance]] = {
    "logistic": ("1 / (1 + exp(-past / 0.05))", lambda past: 1 / (1 + np.exp(-past / 0.05))),
    "kinked": ("0.5 + past * (past < 0 ? 20 : 3)", lambda past: 0.5 + past * np.where(past < 0, 20, 3)),
}


def crossing(seed: int) -> float:
    return random.Random(seed).uniform(0.2, 0.8)


def first_bad(seed: int) -> int:
    return random.Random(seed).randrange(1, COMMITS)


def make_history(repository: Path) -> None:
    """Each commit writes its own number into the file `number`."""
    commit = "commit refs/heads/main\nmark :{}\ncommitter bench <bench@example.org> {} +0000\ndata 0\n"
    file = "M 644 inline number\ndata <<END\n{}\nEND\n"
    stream = "".join(commit.format(number + 1, number + 1) + file.format(number) for number in range(COMMITS))
    git: list[str | Path] = ["git", "-C", repository]
    subprocess.run([*git, "init", "-qb", "main"], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input=f"{stream}reset refs/tags/first\nfrom :1\n".encode(), check=True)
    subprocess.run([*git, "reset", "-q", "--hard"], check=True)


def study(inquest: Path, evidence: studies.Table, seed: int) -> studies.Study:
    with tempfile.TemporaryDirectory() as folder:
        return studies.run(inquest, Path(folder), evidence, seed)


def threshold(inquest: Path, shape: str, seed: int) -> Answer:
    chance = RESPONSES[shape][0].replace("past", f"(x - {crossing(seed)})")
    found = study(inquest, studies.threshold(f"({chance})", PRECISION), seed)
    return found.trials, found.covers([crossing(seed)])


def on_a_grid(way: Callable[[peers.Chance, float, float, int], Answer], shape: str, seed: int) -> Answer:
    def chance(place: Any) -> Any:
        return RESPONSES[shape][1](place - crossing(seed))

    return way(chance, crossing(seed), PRECISION, seed)


def best(inquest: Path, seed: int) -> Answer:
    found = study(inquest, studies.best(0.5), seed)
    return found.trials, found.claim.get("answer") == {"n": 3}


def quantile(inquest: Path, seed: int) -> Answer:
    found = study(inquest, studies.p95_under(0.98), seed)
    return found.trials, found.claim["status"] == "supported"


def indices(inquest: Path, seed: int) -> Answer:
    found = study(inquest, studies.sensitivity(studies.ISHIGAMI, 0.05), seed)
    return found.trials, found.covers(INDICES)


def commit(inquest: Path, seed: int) -> Answer:
    evidence = {
        "commits": "first..HEAD",
        "command": ["awk", f'{{ print "bad:", ($1 >= {first_bad(seed)}) }}', "number"],
        "rule": {"kind": "threshold", "x": "commit", "where": [{"metric": "bad", "op": "==", "value": 1}]},
    }
    with tempfile.TemporaryDirectory() as folder:
        make_history(Path(folder))
        found = studies.run(inquest, Path(folder), evidence, seed, inputs=["number"])
        number = subprocess.check_output(["git", "-C", folder, "show", f"{found.claim['answer']['commit']}:number"])
    return found.trials, int(number) == first_bad(seed)


def bisection(seed: int) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        make_history(Path(folder))
        return peers.git_bisect(Path(folder), first_bad(seed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inquest", type=lambda path: Path(path).resolve())
    parser.add_argument("--seeds", type=int, default=51)
    arguments = parser.parse_args()
    inquest = arguments.inquest
    questions: dict[str, dict[str, Callable[[int], Answer]]] = {
        **{
            f"A {shape} rate, to ±{PRECISION}": {
                "Inquest": partial(threshold, inquest, shape),
                "A grid with tests": partial(on_a_grid, peers.tested_grid, shape),
                "A grid with a logistic fit": partial(on_a_grid, peers.fitted_grid, shape),
            }
            for shape in RESPONSES
        },
        "Best of 10": {"Inquest": partial(best, inquest), "Equal shares": partial(peers.equal_shares, 0.5)},
        "p95 under a bound": {"Inquest": partial(quantile, inquest), "A rate test": partial(peers.rate_test, 0.98)},
        "Ishigami's indices": {
            "Inquest": partial(indices, inquest),
            "SALib": partial(peers.salib, INDICES, 0.05, False),
            "SALib, stopped by one who knows the truth": partial(peers.salib, INDICES, 0.05, True),
        },
        "The first bad of 1,000 commits": {"Inquest": partial(commit, inquest), "git bisect": bisection},
    }
    print(f"| Question | Way | Median trials | Wrong, of {arguments.seeds} |\n|---|---|---|---|")
    for question, ways in questions.items():
        for name, way in ways.items():
            trials, rights = zip(*map(way, range(1, arguments.seeds + 1)))
            print(f"| {question} | {name} | {statistics.median(trials):,} | {rights.count(False)} |", flush=True)


if __name__ == "__main__":
    main()
