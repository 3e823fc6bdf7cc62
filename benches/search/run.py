"""Counts the trials to the first violation, for Inquest, Optuna's TPE and CMA-ES, and uniform draws.

Each problem is an ordinary contract under problems/. Those under problems/held-out/ were not looked at while the
search was tuned. Every trial counts, Inquest's draws and corners too. A search stops at its first violation, and one
that finds none within 400 trials counts as 400. The table gives medians over the seeds, with the misses in brackets.

The peers run the same command, one trial at a time, with Optuna's default settings:

- They minimise the least margin of the checks. Where there are several, each margin is divided by the size of its
  limit, so that no unit outweighs the others. A check for equality has the margin 1 or -1. While it holds, it is left
  out if there is another check, since it would cap that one's margin.
- A trial that fails a `given` check ranks behind all eligible ones, by how far it fails. A crash ranks last. Both
  samplers read only ranks, so the size of these penalties does not matter.
- Integer and log ranges are declared as such, and each listed parameter is a categorical one. Optuna's CMA-ES leaves
  those to uniform draws.
"""

from __future__ import annotations

import argparse
import csv
import json
import math
import operator
import os
import random
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import optuna

# isort: split
import tomllib

CAP = 400
PROBLEMS = Path(__file__).resolve().parent / "problems"
PEERS = {"TPE": optuna.samplers.TPESampler, "CMA-ES": optuna.samplers.CmaEsSampler}
SEARCHERS = ["Inquest", *PEERS, "Uniform"]
INELIGIBLE = 1e100
CRASHED = 1e200
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

Table = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    loss: float
    is_violation: bool


def limit_of(check: Table, metrics: Table) -> Any:
    if "other" in check:
        return check.get("factor", 1) * metrics[check["other"]] + check.get("margin", 0)
    return check["value"]


def holds(check: Table, metrics: Table) -> bool:
    return COMPARISONS[check["op"]](metrics[check["metric"]], limit_of(check, metrics))


def least_margin(checks: list[Table], metrics: Table) -> float:
    margins = []
    for check in checks:
        if check["op"] not in ("==", "!="):
            excess = (metrics[check["metric"]] - limit_of(check, metrics)) / (abs(check.get("value", 0)) or 1)
            if not math.isfinite(excess):
                raise ValueError(f"{check['metric']} is not finite")
            margins.append(float(excess if check["op"].startswith(">") else -excess))
        elif not holds(check, metrics):
            margins.append(-1)
    return min(margins, default=1)


def parsed(text: str) -> Any:
    for parse in (float, json.loads):
        try:
            return parse(text)
        except ValueError:
            pass
    return text


def metrics_in(output: str) -> Table:
    if output.lstrip().startswith("{"):
        return dict(json.loads(output))
    return {name: parsed(value) for name, value in re.findall(r"^([\w.]+) *[:=] *(.*\S)", output, re.MULTILINE)}


def written(value: Any) -> str:
    """A value as Inquest passes it to a command."""
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f")
    return value if isinstance(value, str) else json.dumps(value)


def run_trial(contract: Path, evidence: Table, case: Table) -> Outcome:
    words = {name: written(value) for name, value in case.items()}
    command = [re.sub(r"\{(\w+)\}", lambda found: words.get(found[1], found[0]), word) for word in evidence["command"]]
    ended = subprocess.run(command, cwd=contract.parent, capture_output=True, text=True, check=False)
    if ended.returncode != 0:
        return Outcome(CRASHED, False)
    try:
        metrics = metrics_in(ended.stdout)
        given = evidence.get("given", [])
        margin = least_margin(evidence["expect"], metrics)
        if not all(holds(check, metrics) for check in given):
            return Outcome(INELIGIBLE * (1 - least_margin(given, metrics)), False)
        return Outcome(margin, not all(holds(check, metrics) for check in evidence["expect"]))
    except (KeyError, TypeError, ValueError):
        return Outcome(CRASHED, False)


def listed_choices(contract: Path, evidence: Table) -> list[list[Table]]:
    """For each independent choice among the listed cases, the values that its options set."""
    cases = evidence.get("cases", {})
    if isinstance(cases, str):
        with (contract.parent / cases).open(newline="") as file:
            return [list(csv.DictReader(file))]
    if isinstance(cases, list):
        return [cases]
    return [[{name: value} for value in values] for name, values in cases.items()]


def suggest(trial: optuna.Trial, ranges: Table, choices: list[list[Table]]) -> Table:
    case: Table = {}
    for number, options in enumerate(choices):
        case |= options[trial.suggest_categorical(f"choice {number}", range(len(options)))]
    for name, ends in ranges.items():
        is_log = ends.get("scale") == "log"
        if ends.get("integer"):
            case[name] = trial.suggest_int(name, int(ends["min"]), int(ends["max"]), log=is_log)
        else:
            case[name] = trial.suggest_float(name, ends["min"], ends["max"], log=is_log)
    return case


def draw(dice: random.Random, ranges: Table, choices: list[list[Table]]) -> Table:
    case = {name: value for options in choices for name, value in dice.choice(options).items()}
    for name, ends in ranges.items():
        low = ends["min"]
        high = ends["max"] + (1 if ends.get("integer") else 0)
        value = low * (high / low) ** dice.random() if ends.get("scale") == "log" else dice.uniform(low, high)
        case[name] = math.floor(value) if ends.get("integer") else value
    return case


def by_peer(searcher: str, contract: Path, seed: int) -> int | None:
    evidence = tomllib.loads(contract.read_text())["evidence"]
    choices = listed_choices(contract, evidence)
    dice = random.Random(seed)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=PEERS[searcher](seed=seed)) if searcher in PEERS else None
    for count in range(1, CAP + 1):
        trial = study.ask() if study else None
        case = suggest(trial, evidence["ranges"], choices) if trial else draw(dice, evidence["ranges"], choices)
        outcome = run_trial(contract, evidence, {"seed": dice.randrange(2**31), **case})
        if outcome.is_violation:
            return count
        if study and trial:
            study.tell(trial, outcome.loss)
    return None


def by_inquest(program: str, contract: Path, seed: int) -> int | None:
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "run", str(contract), "-o", "run", "--seed", str(seed)]
        ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        # Status 3 is a campaign with no answer, as after crashes and no violation.
        if ended.returncode not in (0, 3):
            raise RuntimeError(f"{contract.name}, seed {seed}: {ended.stderr}")
        rows = map(json.loads, Path(folder, "run/transcript.jsonl").read_text().splitlines())
        counts = [1 + int(row["index"]) for row in rows if row["kind"] == "trial" and row["outcome"] == "violation"]
    return min((count for count in counts if count <= CAP), default=None)


def search(program: str, searcher: str, contract: Path, seed: int) -> int | None:
    """The trials up to the first violation, or None for a miss."""
    return by_inquest(program, contract, seed) if searcher == "Inquest" else by_peer(searcher, contract, seed)


def is_held_out(contract: Path) -> bool:
    return contract.parent.name == "held-out"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inquest", type=Path, help="the program to measure")
    parser.add_argument("--seeds", type=int, default=20, help="how many seeds, from 1 on (default: 20)")
    parser.add_argument("--only", metavar="NAMES", help="problems to run, with commas between them")
    parser.add_argument("--held-out", action="store_true", help="run the held-out problems too")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="searches at once (default: the cores)")
    options = parser.parse_args()
    contracts = sorted(PROBLEMS.glob("*.toml"))
    if options.held_out:
        contracts += sorted(PROBLEMS.glob("held-out/*.toml"))
    if options.only:
        names = set(options.only.split(","))
        if unknown := names - {contract.stem for contract in contracts}:
            parser.error(f"no such problem: {', '.join(sorted(unknown))}")
        contracts = [contract for contract in contracts if contract.stem in names]

    program = str(options.inquest.resolve())
    seeds = range(1, options.seeds + 1)
    ratios: dict[Path, float] = {}
    print(f"Optuna {optuna.__version__}, {options.seeds} seeds, at most {CAP} trials: median (misses)\n")
    print(f"| Problem | Ranges | {' | '.join(SEARCHERS)} | Ratio to the better peer |")
    print("|---" * (len(SEARCHERS) + 3) + "|")
    with ProcessPoolExecutor(options.jobs) as pool:
        for contract in contracts:
            runs = {name: [pool.submit(search, program, name, contract, seed) for seed in seeds] for name in SEARCHERS}
            counts = {name: [run.result() for run in runs[name]] for name in SEARCHERS}
            medians = {name: statistics.median(count or CAP for count in counts[name]) for name in SEARCHERS}
            ratios[contract] = medians["Inquest"] / min(medians[name] for name in PEERS)
            label = contract.stem + (" (held out)" if is_held_out(contract) else "")
            ranges = len(tomllib.loads(contract.read_text())["evidence"]["ranges"])
            cells = " | ".join(f"{medians[name]:g} ({counts[name].count(None)})" for name in SEARCHERS)
            print(f"| {label} | {ranges} | {cells} | {ratios[contract]:.2f} |", flush=True)

    groups = {
        "Tuning": [ratio for contract, ratio in ratios.items() if not is_held_out(contract)],
        "Held out": [ratio for contract, ratio in ratios.items() if is_held_out(contract)],
        "All": list(ratios.values()),
    }
    print("\n| Problems | Count | Geometric mean of the ratios |\n|---|---|---|")
    for label, group in groups.items():
        if group:
            print(f"| {label} | {len(group)} | {statistics.geometric_mean(group):.2f} |")


if __name__ == "__main__":
    main()
