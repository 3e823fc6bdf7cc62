"""Measures the CPU time of a probe, early and late in one long search that finds nothing.

The figure is the runner's whole CPU time for each probe, so it includes starting the trial and recording it.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

# Each figure is the mean over the probes between two counts.
WINDOWS = [(150, 250), (4900, 5000)]


def contract(ranges: int) -> str:
    names = [f"x{number}" for number in range(ranges)]
    terms = [f"sin({3 + number} * {{{name}}}) * ({{{name}}} + {{x0}})" for number, name in enumerate(names)]
    evidence = {
        "command": ["awk", f'BEGIN {{ print "y:", {" + ".join(terms)} }}'],
        "ranges": {name: {"min": 0, "max": 1} for name in names},
        "probes": WINDOWS[-1][1] + 100,
        "expect": [{"metric": "y", "op": ">", "value": -2 * ranges}],
    }
    return json.dumps({"hypothesis": "The sum stays above its floor.", "seed": 1, "evidence": evidence})


def cpu_ms(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return 1000 * (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(program: Path, ranges: int) -> list[float]:
    """The milliseconds for each probe, in each window."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "long.json").write_text(contract(ranges))
        transcript = Path(folder, "run/transcript.jsonl")
        command = [str(program), "run", "long.json", "-o", "run", "--quiet"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as runner:

            def reading_at(count: int) -> tuple[int, float]:
                while runner.poll() is None:
                    probes = transcript.read_bytes().count(b'"kind":"proposed"') if transcript.exists() else 0
                    if probes >= count:
                        return probes, cpu_ms(runner.pid)
                    time.sleep(0.2)
                raise RuntimeError(f"the search ended before probe {count}")

            pairs = [(reading_at(first), reading_at(last)) for first, last in WINDOWS]
    return [(end[1] - start[1]) / (end[0] - start[0]) for start, end in pairs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inquest", type=Path, help="the program to measure")
    program = parser.parse_args().inquest.resolve()
    print("| Ranges | Around probe 200 | Around probe 5,000 |\n|---|---|---|")
    for ranges in (6, 20):
        print(f"| {ranges} | " + " | ".join(f"{ms:.0f} ms" for ms in measure(program, ranges)) + " |", flush=True)


if __name__ == "__main__":
    main()
