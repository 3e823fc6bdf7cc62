"""Ishigami's function. Its third input matters only together with the first."""

import math
import sys

x1, x2, x3 = map(float, sys.argv[1:])
print(f"y: {math.sin(x1) * (1 + 0.1 * x3**4) + 7 * math.sin(x2) ** 2}")
