"""Optuna's samplers, with their default settings and the same start as Inquest."""

import importlib.util
import math
import random
from typing import Any

import optuna
from problem import EPOCHS, RUNS, Point, Problem, Run, is_active, score


def names(problem: Problem) -> list[str]:
    """The first sets the target."""
    if problem.train:
        return ["TPE"]
    return ["TPE", "NSGA-II" if problem.corner else "CMA-ES", *(["GP"] if importlib.util.find_spec("torch") else [])]


def observed(problem: Problem, losses: list[float], dice: random.Random) -> list[float]:
    if not problem.noise:
        return losses
    return [problem.floor + (loss - problem.floor) * math.exp(dice.gauss(0, problem.noise)) for loss in losses]


def suggested(problem: Problem, trial: optuna.Trial) -> Point:
    point = dict(problem.start)
    for name, own in problem.ranges.items():
        if not is_active(problem, name, point):
            continue
        if "choices" in own:
            point[name] = trial.suggest_categorical(name, own["choices"])
        else:
            suggest: Any = trial.suggest_int if own.get("integer") else trial.suggest_float
            point[name] = suggest(name, own["min"], own["max"], log=own.get("scale") == "log")
    return point


def tune(problem: Problem, peer: str, seed: int, target: float) -> list[Run]:
    """Its runs, until it has reached `target`. With `train`, Hyperband prunes them."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    samplers: dict[str, Any] = {
        "TPE": optuna.samplers.TPESampler,
        "CMA-ES": optuna.samplers.CmaEsSampler,
        "NSGA-II": optuna.samplers.NSGAIISampler,
        "GP": optuna.samplers.GPSampler,
    }
    study = optuna.create_study(
        # Hyperband draws a trial's bracket from this name.
        study_name=f"{problem.name} {seed}",
        directions=["minimize"] * (2 if problem.corner else 1),
        sampler=samplers[peer](seed=seed),
        pruner=optuna.pruners.HyperbandPruner(min_resource=1, max_resource=EPOCHS),
    )
    study.enqueue_trial(problem.start)
    dice = random.Random(seed)
    runs: list[Run] = []

    def objective(trial: optuna.Trial) -> list[float]:
        point = suggested(problem, trial)
        if not problem.train:
            runs.append(Run(1, problem.losses(point)))
            return observed(problem, runs[-1].losses, dice)
        for epoch, loss in enumerate(problem.train(point), 1):
            trial.report(loss, epoch)
            if epoch < EPOCHS and trial.should_prune():
                runs.append(Run(epoch))
                raise optuna.TrialPruned
        runs.append(Run(EPOCHS, [loss]))
        return [loss]

    while len(runs) < RUNS and score(problem, runs) > target:
        study.optimize(objective, n_trials=1)
    return runs
