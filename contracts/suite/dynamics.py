"""Reference programs for the dynamical cases. Usage: dynamics.py FUNCTION VALUE."""

import json
import math
import sys


def verlet(step: float) -> dict[str, float]:
    x, v, drift = 1.0, 0.0, 0.0
    for _ in range(10_000):
        v -= step * x / 2
        x += step * v
        v -= step * x / 2
        drift = max(drift, abs(x * x + v * v - 1))
    return {"drift": drift}


def euler(step: float) -> dict[str, float]:
    x, v = 1.0, 0.0
    for _ in range(round(20 / step)):
        x, v = x + step * v, v - step * x
    return {"drift": abs(x * x + v * v - 1)}


def pendulum(degrees: float) -> dict[str, float]:
    """The period over its small-angle value is 1 / AGM(1, cos(amplitude / 2))."""
    a, b = 1.0, math.cos(math.radians(degrees) / 2)
    for _ in range(10):
        a, b = (a + b) / 2, math.sqrt(a * b)
    return {"excess": 1 / a - 1}


def lyapunov(r: float, x: float = 0.3) -> dict[str, float]:
    total = 0.0
    for _ in range(20_000):
        total += math.log(abs(r * (1 - 2 * x)))
        x = r * x * (1 - x)
    return {"exponent": total / 20_000}


def full_chaos(start: float) -> dict[str, float]:
    return {"gap": abs(lyapunov(4, start)["exponent"] - math.log(2))}


def runge_kutta(step: float) -> dict[str, float]:
    y = 1.0
    for _ in range(100):
        first = -y
        second = -(y + step * first / 2)
        third = -(y + step * second / 2)
        y += step * (first + 2 * second + 2 * third - (y + step * third)) / 6
    return {"size": abs(y)}


print(json.dumps(globals()[sys.argv[1]](json.loads(sys.argv[2]))))
