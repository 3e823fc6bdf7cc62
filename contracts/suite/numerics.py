"""Reference programs for the numerical cases. Usage: numerics.py FUNCTION VALUE."""

import json
import math
import sys
from fractions import Fraction


def simpson(n: int) -> dict[str, float]:
    def error(count: int) -> float:
        inner = sum((4 if i % 2 else 2) * math.exp(i / count) for i in range(1, count))
        return abs((1 + inner + math.e) / (3 * count) - (math.e - 1))

    return {"ratio": error(n) / error(2 * n)}


def interpolation(nodes: list[float]) -> dict[str, float]:
    def bump(x: float) -> float:
        return 1 / (1 + 25 * x * x)

    def polynomial(x: float) -> float:
        return sum(bump(a) * math.prod((x - b) / (a - b) for b in nodes if b != a) for a in nodes)

    return {"error": max(abs(polynomial(i / 200) - bump(i / 200)) for i in range(-200, 201))}


def equispaced(degree: int) -> dict[str, float]:
    return interpolation([2 * i / degree - 1 for i in range(degree + 1)])


def chebyshev(degree: int) -> dict[str, float]:
    return interpolation([math.cos(math.pi * (i + 0.5) / (degree + 1)) for i in range(degree + 1)])


def difference(k: int) -> dict[str, float]:
    step = 10.0**-k
    return {"error": abs((math.sin(1 + step) - math.sin(1)) / step - math.cos(1))}


def kahan(k: int) -> dict[str, float]:
    total, lost = 0.0, 0.0
    for _ in range(10**k):
        term = 0.1 - lost
        lost, total = (total + term) - total - term, total + term
    return {"error": float(abs(Fraction(total) / (Fraction(0.1) * 10**k) - 1))}


def quadratic(k: int) -> dict[str, float]:
    b = 10.0**k
    root = math.sqrt(b * b - 4)
    return {"error": abs((root - b) / 2 / (-2 / (b + root)) - 1)}


print(json.dumps(globals()[sys.argv[1]](json.loads(sys.argv[2]))))
