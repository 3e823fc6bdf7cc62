"""Measures how each rule's cost grows from 1,000 to 10,000 trials, and what eight jobs gain on trials that sleep.

Each question is set so that no number of trials decides it. `verify` works the rule out again and runs no trial, so its
CPU time is the rule's own, with the reading of the record.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import studies
from studies import Table

LOGISTIC = "1 / (1 + exp((0.6 - x) / 0.05))"
PAUSE = 0.1


def endless(trials: int) -> dict[str, Table]:
    mean = {"command": studies.awk(["seed"], "rand()"), "rule": {"kind": "mean", "y": "y", "precision": 1e-4}}
    rate = {**studies.p95_under(0.5), "rule": {"kind": "rate", "precision": 1e-3}}
    quantile = {**mean, "rule": {"kind": "quantile", "p": 0.95, "y": "y", "precision": 1e-4}}
    capped: dict[str, Table] = {
        "threshold": studies.threshold(LOGISTIC, 1e-4),
        "best": studies.best(0),
        "quantile": quantile,
        "mean": mean,
        "rate": rate,
        "sensitivity": studies.sensitivity("(x1 > 0.6 && x2 < 0.7)", 0.005),
    }
    fit = {
        "command": studies.awk(["x"], "3 * x ^ 0.7 + sin(x * x)"),
        "cases": {"x": list(range(1, trials + 1))},
        "rule": {"kind": "across"},
        "quantities": {"law": {"kind": "fit", "x": "x", "y": "y", "model": "a * x^b", "start": {"a": 1, "b": 1}}},
    }
    return {name: {**own, "rule": {**own["rule"], "max_trials": trials}} for name, own in capped.items()} | {"fit": fit}


def growth(inquest: Path) -> None:
    print("| Rule | Trials | Run, s | Its peak, MiB | verify, s of CPU |\n|---|---|---|---|---|")
    for name in endless(1):
        for trials in (1000, 10_000):
            with tempfile.TemporaryDirectory() as folder:
                found = studies.run(inquest, Path(folder), endless(trials)[name], 1)
                check = studies.cost_of([inquest, "verify", Path(folder) / "run"])
            figures = f"{found.cost.seconds:.1f} | {found.cost.peak_mib:.0f} | {check.cpu_seconds:.2f}"
            print(f"| {name} | {found.trials:,} | {figures} |", flush=True)


def jobs(inquest: Path) -> None:
    sleeping = {
        "threshold": studies.threshold(LOGISTIC, 0.04, PAUSE),
        "best": studies.best(0.5, PAUSE),
        "quantile": studies.p95_under(0.98, PAUSE),
        "sensitivity": studies.sensitivity(studies.ISHIGAMI, 0.05, PAUSE),
    }
    print("| Rule | One job, s | Eight jobs, s | Ratio |\n|---|---|---|---|")
    for name, evidence in sleeping.items():
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
            one = studies.run(inquest, Path(first), evidence, 1, jobs=1).cost.seconds
            eight = studies.run(inquest, Path(second), evidence, 1, jobs=8).cost.seconds
        print(f"| {name} | {one:.1f} | {eight:.1f} | {one / eight:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inquest", type=lambda path: Path(path).resolve())
    inquest = parser.parse_args().inquest
    growth(inquest)
    print()
    jobs(inquest)


if __name__ == "__main__":
    main()
