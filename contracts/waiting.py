"""The minutes that the 200th job spends at one server. Jobs come every two minutes and take one, both on average."""

import random
import sys

dice = random.Random(int(sys.argv[1]))
stay = 0.0
for _ in range(200):
    stay = max(0.0, stay - dice.expovariate(0.5)) + dice.expovariate(1)
print(f"minutes: {stay}")
