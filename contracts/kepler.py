"""Integrate a planar Kepler orbit with kick-drift-kick leapfrog and measure its errors.

Usage: kepler.py ECCENTRICITY STEPS_PER_PERIOD. GM = a = 1, and the orbit starts at periapsis.
"""

import json
import math
import sys

PERIODS = 20


def exact_position(e: float, time: float) -> complex:
    """Solve Kepler's equation by Newton's method, from a start that always converges."""
    mean_anomaly = time % math.tau
    anomaly = math.pi
    for _ in range(60):
        step = (anomaly - e * math.sin(anomaly) - mean_anomaly) / (1 - e * math.cos(anomaly))
        anomaly -= step
        if abs(step) < 1e-14:
            break
    return complex(math.cos(anomaly) - e, math.sqrt(1 - e * e) * math.sin(anomaly))


def measure(e: float, steps: int) -> dict[str, float]:
    """The largest relative energy error and the largest distance from the exact orbit."""
    dt = math.tau / steps
    position = complex(1 - e, 0)
    velocity = complex(0, math.sqrt((1 + e) / (1 - e)))
    energy_error = position_error = 0.0
    for step in range(1, PERIODS * steps + 1):
        velocity -= dt / 2 * position / abs(position) ** 3
        position += dt * velocity
        velocity -= dt / 2 * position / abs(position) ** 3
        energy = abs(velocity) ** 2 / 2 - 1 / abs(position)
        energy_error = max(energy_error, abs(energy + 0.5) / 0.5)
        position_error = max(position_error, abs(position - exact_position(e, step * dt)))
    return {"energy_error": energy_error, "position_error": position_error}


if __name__ == "__main__":
    print(json.dumps(measure(float(sys.argv[1]), int(sys.argv[2]))))
