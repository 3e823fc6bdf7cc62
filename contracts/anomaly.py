"""Solve Kepler's equation, E - e sin E = M, by Newton's method and count the iterations.

Usage: anomaly.py START ECCENTRICITY MEAN_ANOMALY. START is `mean` for E = M, or `pi` for E = pi.
"""

import json
import math
import sys

TOLERANCE = 1e-12
MOST_ITERATIONS = 100


def solve(start: str, e: float, mean_anomaly: float) -> dict[str, float]:
    """The iterations taken until the residual is within the tolerance, and the last residual."""
    anomaly = {"mean": mean_anomaly, "pi": math.pi}[start]
    iterations = 0
    while abs(residual := anomaly - e * math.sin(anomaly) - mean_anomaly) > TOLERANCE and iterations < MOST_ITERATIONS:
        anomaly -= residual / (1 - e * math.cos(anomaly))
        iterations += 1
    return {"iterations": iterations, "residual": abs(residual)}


if __name__ == "__main__":
    print(json.dumps(solve(sys.argv[1], float(sys.argv[2]), float(sys.argv[3]))))
