"""Has Inquest tune a problem. Each run asks a server in this process, which so sees every run that is made."""

import json
import random
import socketserver
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any

from peers import observed
from problem import EPOCHS, RUNS, Problem, Run

# A run tells how many epochs its checkpoint holds, and so pays only for the rest.
SCRIPT = """
done=0
[ -f done ] && read -r done < done
exec 3<>"/dev/tcp/127.0.0.1/$PORT"
echo "$done $*" >&3
read -r result <&3
echo "$result"
echo "$1" > done
"""


def contract(problem: Problem, seed: int, port: int) -> dict[str, Any]:
    words = ["{epochs}" if problem.train else "1", "{seed}" if problem.noise else "0"]
    improve = {
        "minimize": ["y0", "y1"] if problem.corner else "y0",
        "ranges": problem.ranges,
        "start": problem.start,
        # Under `effort` the measure is the epochs, and not the candidates.
        "candidates": 2 * RUNS if problem.train else RUNS,
        "effort": {"epochs": {"min": 1, "max": EPOCHS}} if problem.train else {},
    }
    evidence = {
        "command": ["bash", "-c", SCRIPT, "run", *words, *(f"{{{name}}}" for name in problem.ranges)],
        "env": {"PORT": str(port)},
        "checkpoints": ["done"] if problem.train else [],
    }
    execution = {"sandbox": "none"}
    return {
        "hypothesis": "It can be lowered.",
        "seed": seed,
        "execution": execution,
        "improve": improve,
        "evidence": evidence,
    }


def answer(problem: Problem, request: str, runs: list[Run]) -> list[float]:
    done, effort, _, *words = request.split()
    point = {
        name: word if "choices" in own else json.loads(word) for (name, own), word in zip(problem.ranges.items(), words)
    }
    if problem.train:
        loss = next(loss for epoch, loss in enumerate(problem.train(point), 1) if epoch == int(effort))
        runs.append(Run(int(effort) - int(done), [loss] if int(effort) == EPOCHS else []))
        return [loss]
    runs.append(Run(1, problem.losses(point)))
    # The point is mixed into the seed, or else two arms that share a seed would share their noise.
    return list(observed(problem, runs[-1].losses, random.Random(request)))


def tune(problem: Problem, program: str, seed: int) -> tuple[list[Run], int]:
    """The runs of the search, with the start's repeats, and how many more were made after it."""
    runs: list[Run] = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            losses = answer(problem, self.rfile.readline().decode(), runs)
            self.wfile.write(json.dumps({f"y{at}": loss for at, loss in enumerate(losses)}).encode() + b"\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            Path(folder, "c.json").write_text(json.dumps(contract(problem, seed, server.server_address[1])))
            ended = subprocess.run(
                [program, "run", "c.json", "-o", "run"], cwd=folder, capture_output=True, check=False
            )
        finally:
            server.shutdown()
        assert ended.returncode in (0, 3), ended
        rows = [json.loads(line) for line in Path(folder, "run/transcript.jsonl").read_text().splitlines()]
    last_entry = max(row["seq"] for row in rows if "rests_on" in row.get("request", {}).get("arguments", {}))
    closing = next((row["seq"] for row in rows if row["kind"] == "action" and row["seq"] > last_entry), len(rows))
    searched = sum(len(row["arms"]) for row in rows if row["kind"] == "trial" and row["seq"] < closing)
    return runs[:searched], len(runs) - searched
