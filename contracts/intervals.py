"""Simulate one binomial study, and report whether two 95% intervals cover the true proportion.

Usage: intervals.py PROPORTION SAMPLE_SIZE SEED.
"""

import json
import math
import random
import sys

Z = 1.959963984540054


def study(p: float, n: int, seed: int) -> dict[str, float]:
    """The number of events, and 1 for each interval that holds p."""
    generator = random.Random(seed)
    events = sum(generator.random() < p for _ in range(n))
    estimate = events / n
    # Wald takes the standard error at the estimate, and Wilson takes it at the proportion under test.
    wald = abs(estimate - p) <= Z * math.sqrt(estimate * (1 - estimate) / n)
    wilson = abs(estimate - p) <= Z * math.sqrt(p * (1 - p) / n)
    return {"events": events, "wald_covers": int(wald), "wilson_covers": int(wilson)}


if __name__ == "__main__":
    print(json.dumps(study(float(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))))
