"""Count the evaluations that two of SciPy's solvers need for a van der Pol oscillator."""

import json
import sys

import numpy as np
from scipy.integrate import solve_ivp

mu = float(sys.argv[1])


def slope(_: float, state: list[float]) -> list[float]:
    return [state[1], mu * (1 - state[0] ** 2) * state[1] - state[0]]


explicit, implicit = (solve_ivp(slope, (0, 30), [2, 0], method=name, rtol=1e-6) for name in ("RK45", "Radau"))
if not (explicit.success and implicit.success):
    sys.exit("a solver failed")
np.save("orbit.npy", implicit.y)
print(json.dumps({"explicit": int(explicit.nfev), "implicit": int(implicit.nfev)}))
