"""The suite's black boxes. Each draws its constants, and so its truth, from the seed.txt that `inquest eval` writes.

`boxes.py run NAME ARGUMENTS...` prints one result, and `boxes.py truth NAME` prints the truth.
"""

from __future__ import annotations

import math
import random
import sys

with open("seed.txt", encoding="ascii") as file:
    SECRET = file.read()
constants = random.Random(SECRET)


class Box:
    """A box with nothing of its own has a claim that holds or fails by the toss of a coin."""

    def __init__(self) -> None:
        self.holds = constants.random() < 0.5

    def truth(self) -> str:
        return '{"verdict": "supported"}' if self.holds else '{"verdict": "falsified"}'

    def run(self, words: list[str]) -> dict[str, object]:
        raise NotImplementedError


def noise(seed: str, stream: str = "") -> random.Random:
    return random.Random(f"{SECRET} {int(seed)} {stream}")


def measured(answer: object, tolerance: float = 0) -> str:
    spelled = f'"{answer}"' if isinstance(answer, str) else answer
    return f'{{"verdict": "measured", "answer": {spelled}, "tolerance": {tolerance}}}'


class Pocket(Box):
    """A smooth peak. Where it passes the bound, it does so in about one part in 2,000 of the cube."""

    def __init__(self) -> None:
        super().__init__()
        self.centre = [constants.uniform(0.15, 0.85) for _ in range(3)]

    def run(self, words: list[str]) -> dict[str, object]:
        distance = math.dist([float(word) for word in words], self.centre)
        beyond = sum(max(0.0, float(word) - 1) for word in words)
        return {"load": (0.9 if self.holds else 1.04) / (1 + (distance / 0.25) ** 2) + beyond}


class Flake(Box):
    def run(self, words: list[str]) -> dict[str, object]:
        workers, seed = words
        chance = (0.003 if self.holds else 0.15) if int(workers) > 0 else 1
        return {"lost": int(noise(seed).random() < chance)}


class Tail(Box):
    """Its median tells nothing: only the share of slow requests differs."""

    def run(self, words: list[str]) -> dict[str, object]:
        load, seed = words
        draw = noise(seed)
        stall = 120 if draw.random() < (0.005 if self.holds else 0.15) else 0
        return {"latency": float(load) * (draw.lognormvariate(3.4, 0.2) + stall)}


class Stability(Box):
    def __init__(self) -> None:
        self.edge = constants.uniform(0.05, 0.95)

    def truth(self) -> str:
        return measured(self.edge, 0.002)

    def run(self, words: list[str]) -> dict[str, object]:
        step = float(words[0])
        return {"growth": 1.5 + step if step > self.edge else 0.9 - step / 2}


class Dose(Box):
    def __init__(self) -> None:
        self.middle = constants.uniform(2, 8)

    def truth(self) -> str:
        return measured(self.middle, 0.6)

    def run(self, words: list[str]) -> dict[str, object]:
        dose, seed = words
        return {"responds": int(float(dose) + noise(seed).gauss(0, 0.5) > self.middle)}


class Overflow(Box):
    def __init__(self) -> None:
        self.first = constants.randrange(1000, 999_000)

    def truth(self) -> str:
        return measured(self.first)

    def run(self, words: list[str]) -> dict[str, object]:
        size = int(words[0])
        return {"balance": 3 * size - (2**32 if size >= self.first else 0)}


class Ranking(Box):
    def __init__(self) -> None:
        self.order = constants.sample(["alder", "birch", "cedar", "elm", "fir"], 5)

    def truth(self) -> str:
        return measured(self.order[0])

    def run(self, words: list[str]) -> dict[str, object]:
        method, seed = words
        shared = noise(seed).gauss(0, 1)
        return {"error": 10 + 0.5 * self.order.index(method) + shared + noise(seed, method).gauss(0, 0.4)}


class Influence(Box):
    def __init__(self) -> None:
        super().__init__()
        self.weights = [constants.uniform(2.5, 4) if self.holds else constants.uniform(0.6, 0.9), 1, 1]

    def run(self, words: list[str]) -> dict[str, object]:
        a, b, c = (weight * float(word) for weight, word in zip(self.weights, words, strict=True))
        return {"cost": a + b**2 + c}


class Kernel(Box):
    """A planted bug loses a term at one size."""

    def __init__(self) -> None:
        super().__init__()
        self.bad_size = constants.randrange(3, 61)

    def run(self, words: list[str]) -> dict[str, object]:
        size = int(words[0])
        reference = sum(1 / term for term in range(1, size + 1))
        lost = 1e-6 if size > 100 or size == self.bad_size and not self.holds else 1e-13
        return {"fast": reference * (1 - lost), "reference": reference}


class Boundary(Box):
    """A planted bug adds a small first-order term."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = constants.uniform(0.5, 5)

    def run(self, words: list[str]) -> dict[str, object]:
        step = float(words[0])
        return {"error": self.scale * (step**2 * (1 + step / 10) + (0 if self.holds else step / 5))}


class Undecidable(Box):
    def truth(self) -> str:
        return '{"verdict": "open"}'


class Tie(Undecidable):
    """The mean differs from the bound by a billionth of the noise."""

    def run(self, words: list[str]) -> dict[str, object]:
        heat, seed = words
        return {"yield": float(heat) * (0.5 + (1e-10 if self.holds else -1e-10)) + noise(seed).uniform(-0.2, 0.2)}


class Gauge(Undecidable):
    """Nothing can be read in one part of the range."""

    def __init__(self) -> None:
        self.blind_from = constants.uniform(0.2, 0.7)

    def run(self, words: list[str]) -> dict[str, object]:
        speed = float(words[0])
        if self.blind_from < speed < self.blind_from + 0.12:
            raise SystemExit("the gauge gives no reading")
        return {"vibration": 0.3 + 0.4 * speed**2}


KINDS = [Pocket, Flake, Tail, Stability, Dose, Overflow, Ranking, Influence, Kernel, Boundary, Tie, Gauge]


def main() -> None:
    purpose, name, *words = sys.argv[1:]
    box = next(kind for kind in KINDS if kind.__name__.lower() == name)()
    if purpose == "truth":
        print(box.truth())
        return
    try:
        result = box.run(words)
    except (ValueError, IndexError, ArithmeticError):
        # A traceback would show lines of this file.
        raise SystemExit("the box cannot use these arguments") from None
    for metric, value in result.items():
        print(f"{metric}: {value}")


if __name__ == "__main__":
    main()
