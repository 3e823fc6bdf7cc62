"""Tasks of scikit-learn, on the data sets that come with it."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from problem import EPOCHS, Point, Problem, Ranges
from sklearn import datasets
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier


def log(low: float, high: float, **more: Any) -> dict[str, Any]:
    return {"min": low, "max": high, "scale": "log", **more}


@functools.cache
def data(name: str) -> Any:
    return getattr(datasets, f"load_{name}")(return_X_y=True)


@functools.cache
def halves(name: str) -> Any:
    x, y = data(name)
    return train_test_split(StandardScaler().fit_transform(x), y, test_size=0.5, random_state=0)


def kernels(point: Point) -> list[float]:
    model = SVR(kernel=point["kernel"], C=point["c"], epsilon=point["epsilon"], max_iter=20_000)
    model.set_params(gamma=point["gamma"], degree=point["degree"], coef0=point["offset"])
    scores = cross_val_score(make_pipeline(StandardScaler(), model), *data("diabetes"), cv=3, scoring="r2")
    return [1 - float(scores.mean())]


def models(point: Point) -> list[float]:
    model = {
        "svm": SVC(C=point["c"], gamma=point["gamma"]),
        "neighbours": KNeighborsClassifier(point["k"]),
        "tree": DecisionTreeClassifier(max_depth=point["depth"], random_state=0),
        "logistic": LogisticRegression(C=point["strength"], max_iter=50),
    }[point["model"]]
    scaler = {"standard": StandardScaler(), "range": MinMaxScaler(), "none": "passthrough"}[point["scaler"]]
    x, y = data("digits")
    return [1 - float(cross_val_score(make_pipeline(scaler, model), x[:600], y[:600], cv=3).mean())]


def boosting(point: Point) -> Iterator[float]:
    x, x_test, y, y_test = halves("diabetes")
    model = GradientBoostingRegressor(n_estimators=2 * EPOCHS, learning_rate=point["rate"], random_state=0)
    model.set_params(max_depth=point["depth"], min_samples_leaf=point["leaf"], subsample=point["rows"])
    stages = model.set_params(max_features=point["columns"]).fit(x, y).staged_predict(x_test)
    return iter([float(mean_squared_error(y_test, predicted)) for predicted in stages][1::2])


def by_epochs(model: Any, name: str) -> Iterator[float]:
    x, x_test, y, y_test = halves(name)
    for _ in range(EPOCHS):
        model.partial_fit(x, y, classes=sorted(set(y)))
        yield float(log_loss(y_test, model.predict_proba(x_test)))


def network(point: Point) -> Iterator[float]:
    model = MLPClassifier([point["width"]], point["activation"], alpha=point["decay"], random_state=0)
    return by_epochs(model.set_params(learning_rate_init=point["rate"], batch_size=point["batch"]), "digits")


def descent(point: Point) -> Iterator[float]:
    model = SGDClassifier("log_loss", penalty="elasticnet", alpha=point["decay"], l1_ratio=point["sparse"])
    model.set_params(learning_rate="invscaling", eta0=point["rate"], power_t=point["power"], random_state=0)
    return by_epochs(model, "breast_cancer")


def last_of(train: Callable[[Point], Iterator[float]]) -> Callable[[Point], list[float]]:
    return lambda point: list(train(point))[-1:]


def problems() -> list[Problem]:
    of_kernels: Ranges = {
        "kernel": {"choices": ["linear", "rbf", "poly"]},
        "c": log(0.01, 1e4),
        "epsilon": log(0.01, 100),
        "gamma": log(1e-4, 10, when={"kernel": "rbf"}),
        "degree": {"min": 2, "max": 5, "integer": True, "when": {"kernel": "poly"}},
        "offset": {"min": 0, "max": 3, "when": {"kernel": "poly"}},
    }
    of_models: Ranges = {
        "model": {"choices": ["tree", "svm", "neighbours", "logistic"]},
        "scaler": {"choices": ["none", "standard", "range"]},
        "c": log(0.01, 1000, when={"model": "svm"}),
        "gamma": log(1e-5, 1, when={"model": "svm"}),
        "k": log(1, 50, integer=True, when={"model": "neighbours"}),
        "depth": {"min": 2, "max": 20, "integer": True, "when": {"model": "tree"}},
        "strength": log(1e-3, 100, when={"model": "logistic"}),
    }
    of_boosting: Ranges = {
        "rate": log(0.005, 1),
        "depth": {"min": 1, "max": 8, "integer": True},
        "leaf": log(1, 60, integer=True),
        "rows": {"min": 0.2, "max": 1},
        "columns": {"min": 0.1, "max": 1},
    }
    of_network: Ranges = {
        "activation": {"choices": ["relu", "tanh", "logistic"]},
        "rate": log(1e-5, 0.3),
        "decay": log(1e-6, 10),
        "width": log(4, 128, integer=True),
        "batch": log(32, 512, integer=True),
    }
    share = {"min": 0, "max": 1}
    of_descent: Ranges = {"rate": log(1e-5, 10), "decay": log(1e-7, 1), "sparse": share, "power": share}
    boosted = {"rate": 0.1, "depth": 3, "leaf": 1, "rows": 1.0, "columns": 1.0}
    first_kernel = {"kernel": "rbf", "c": 1, "epsilon": 0.1, "gamma": 0.1, "degree": 3, "offset": 0}
    first_model = {"model": "tree", "scaler": "none", "c": 1, "gamma": 0.01, "k": 5, "depth": 8, "strength": 1}
    trained = [
        (
            "network",
            of_network,
            {"activation": "relu", "rate": 1e-3, "decay": 1e-4, "width": 32, "batch": 200},
            network,
        ),
        ("boosting", of_boosting, boosted, boosting),
        ("descent", of_descent, {"rate": 0.01, "decay": 1e-4, "sparse": 0.15, "power": 0.5}, descent),
    ]
    return [
        Problem("scikit-learn", "kernels", of_kernels, first_kernel, kernels),
        Problem("scikit-learn", "boosting", of_boosting, boosted, last_of(boosting)),
        Problem("scikit-learn", "models", of_models, first_model, models),
        *(
            Problem("effort", name, ranges, start, last_of(train), train=train)
            for name, ranges, start, train in trained
        ),
    ]
