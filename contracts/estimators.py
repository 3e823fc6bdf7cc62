"""An estimator's mean absolute error over samples around 0, of which one value in ten is far off."""

import random
import statistics
import sys

dice = random.Random(int(sys.argv[2]))
errors = []
for _ in range(40):
    sample = sorted(dice.gauss(0, 6 if dice.random() < 0.1 else 1) for _ in range(25))
    estimates = {
        "mean": statistics.fmean(sample),
        "median": statistics.median(sample),
        "trimmed": statistics.fmean(sample[4:-4]),
        "midrange": (sample[0] + sample[-1]) / 2,
    }
    errors.append(abs(estimates[sys.argv[1]]))
print(f"error: {statistics.fmean(errors)}")
