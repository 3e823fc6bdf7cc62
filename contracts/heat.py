"""The peak temperature on a ring after many explicit steps. It starts at 1, and true heat flow never raises it."""

import math
import sys

CELLS = 20
STEPS = 20_000

ratio = float(sys.argv[1]) * CELLS**2
heat = [(math.cos(2 * math.pi * cell / CELLS) + (-1) ** cell) / 2 for cell in range(CELLS)]
for _ in range(STEPS):
    heat = [own + ratio * (heat[at - 1] - 2 * own + heat[(at + 1) % CELLS]) for at, own in enumerate(heat)]
print(f"peak: {max(map(abs, heat))}")
