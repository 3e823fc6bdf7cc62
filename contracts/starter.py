"""Measure the trapezoid rule's error on the integral of sin over [0, pi], which is 2."""

import json
import math
import sys

intervals = int(sys.argv[1])
width = math.pi / intervals
estimate = width * sum(math.sin(i * width) for i in range(1, intervals))

# The last record on stdout, here a JSON object, holds the trial's metrics.
print(json.dumps({"error": abs(estimate - 2)}))
