"""What a noisy thermometer reads in a cup, so many minutes after it was filled."""

import math
import random
import sys

noise = random.Random(int(sys.argv[2])).gauss(0, 0.8)
print(f"degrees: {20 + 70 * math.exp(-float(sys.argv[1]) / 12) + noise}")
