"""The questions that the benchmarks of answers put to Inquest, each as a contract's `evidence`, and how one is run."""

from __future__ import annotations

import json
import math
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Table = dict[str, Any]

LEVEL = 0.025
ISHIGAMI = "sin(x1) * (1 + 0.1 * x3 ^ 4) + 7 * sin(x2) ^ 2"
NORMAL = "sqrt(-2 * log(1 - rand())) * cos(6.283185307 * rand())"


def awk(names: list[str], formula: str, pause: float = 0) -> list[str]:
    """A program that prints `formula` as `y`. Its noise turns on `n` too, so that values of `n` do not share it."""
    values = [word for name in names for word in ("-v", f"{name}={{{name}}}")]
    start = f'system("sleep {pause}"); ' if pause else ""
    seeding = "srand((seed + 104729 * n) % 2147483647); rand(); " if "seed" in names else ""
    return ["awk", *values, f'BEGIN {{ {start}{seeding}printf "y: %.12g\\n", {formula} }}']


def threshold(chance: str, precision: float, pause: float = 0) -> Table:
    where = [{"metric": "y", "op": "==", "value": 1}]
    return {
        "command": awk(["x", "seed"], f"(rand() < {chance})", pause),
        "ranges": {"x": {"min": 0, "max": 1}},
        "rule": {"kind": "threshold", "x": "x", "where": where, "precision": precision},
    }


def best(step: float, pause: float = 0) -> Table:
    return {
        "command": awk(["n", "seed"], f"{step} * ((n + 7) % 10) + {NORMAL}", pause),
        "cases": {"n": list(range(10))},
        "rule": {"kind": "best", "among": "n", "minimize": "y"},
    }


def p95_under(bound: float, pause: float = 0) -> Table:
    return {
        "command": awk(["seed"], "rand()", pause),
        "expect": [{"metric": "y", "op": "<", "value": bound}],
        "rule": {"kind": "quantile", "p": 0.95},
    }


def sensitivity(formula: str, precision: float, pause: float = 0) -> Table:
    names = ["x1", "x2", "x3"]
    return {
        "command": awk(names, formula, pause),
        "ranges": {name: {"min": -math.pi, "max": math.pi} for name in names},
        "rule": {"kind": "sensitivity", "y": "y", "precision": precision},
    }


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float


def cost_of(command: list[str | Path]) -> Cost:
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) == 2:
        raise RuntimeError(f"{command} was refused")
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


@dataclass(frozen=True)
class Study:
    claim: Table
    trials: int
    cost: Cost

    def covers(self, truths: list[float]) -> bool:
        estimates = self.claim.get("estimates") or [self.claim.get("estimate")]
        return all(found and found["low"] <= truth <= found["high"] for found, truth in zip(estimates, truths))


def run(inquest: Path, folder: Path, evidence: Table, seed: int, jobs: int = 2, **more: Any) -> Study:
    """Runs a campaign into `folder`/run."""
    contract = folder / "contract.json"
    contract.write_text(json.dumps({"seed": seed, "execution": {"jobs": jobs}, "evidence": evidence, **more}))
    output = folder / "run"
    cost = cost_of([inquest, "run", contract, "--output", output, "--quiet"])
    status = json.loads(subprocess.check_output([inquest, "status", output, "--json"]))
    rows = subprocess.check_output([inquest, "trials", output, "--csv"]).count(b"\n")
    return Study(status["claims"][0], rows - 1, cost)
