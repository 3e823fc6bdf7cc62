"""Reference programs for the statistical cases. Usage: chance.py FUNCTION VALUE.

A program that averages prints the mean of a batch, which is close to normal, as Student's t assumes.
"""

import json
import math
import random
import sys

BATCH = 400


def birthday(people: int) -> dict[str, float]:
    return {"chance": 1 - math.prod(1 - i / 365 for i in range(people))}


def wald(p: float) -> dict[str, float]:
    covering = (k for k in range(21) if abs(k / 20 - p) <= 1.959964 * math.sqrt(k * (20 - k) / 20**3))
    return {"coverage": sum(math.comb(20, k) * p**k * (1 - p) ** (20 - k) for k in covering)}


def laplace(seed: int) -> dict[str, float]:
    draw = random.Random(seed)
    samples = [sorted(draw.expovariate(1) - draw.expovariate(1) for _ in range(25)) for _ in range(BATCH)]
    return {"median": sum(x[12] ** 2 for x in samples) / BATCH, "mean": sum((sum(x) / 25) ** 2 for x in samples) / BATCH}


def variance(seed: int) -> dict[str, float]:
    draw = random.Random(seed)
    samples = [[draw.gauss(0, 1) for _ in range(5)] for _ in range(BATCH)]
    return {"variance": sum((value - sum(x) / 5) ** 2 / 5 for x in samples for value in x) / BATCH}


def cauchy(seed: int) -> dict[str, float]:
    draw = random.Random(seed)
    return {"distance": abs(sum(math.tan(math.pi * (draw.random() - 0.5)) for _ in range(100)) / 100)}


def coupons(seed: int) -> dict[str, float]:
    draw, total = random.Random(seed), 0
    for _ in range(BATCH):
        held: set[int] = set()
        while len(held) < 10:
            held.add(draw.randrange(10))
            total += 1
    return {"draws": total / BATCH}


print(json.dumps(globals()[sys.argv[1]](json.loads(sys.argv[2]))))
