"""A Python function as a campaign's driver, through `inquest serve`."""

from __future__ import annotations

import contextlib
import json
import subprocess
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Optional

from ._encoding import encode
from ._program import InquestError, environment, program

Driver = Callable[[dict[str, Any]], Optional[Mapping[str, Any]]]
"""Is given what `observe` shows, and returns the next action, or None to stop."""

Ask = Callable[[Mapping[str, Any]], Any]


@contextlib.contextmanager
def served(cwd: Path, variables: Mapping[str, str]) -> Iterator[Ask]:
    """However this is left, a campaign that has not ended can be resumed."""
    pipe = subprocess.PIPE
    server = subprocess.Popen(
        [program(), "serve"],
        stdin=pipe,
        stdout=pipe,
        encoding="utf-8",
        cwd=cwd,
        env={**environment(), **variables},
        start_new_session=True,
    )

    def ask(request: Mapping[str, Any]) -> Any:
        line = ""
        if server.stdin and server.stdout:
            with contextlib.suppress(BrokenPipeError):
                print(encode(request), file=server.stdin, flush=True)
                line = server.stdout.readline()
        if not line:
            raise InquestError("the runner has gone", "`status()` shows where the campaign stands")
        reply = json.loads(line)
        if not reply["ok"]:
            raise InquestError(reply["error"], reply["hint"])
        return reply["value"]

    try:
        yield ask
    except BaseException:
        server.terminate()
        raise
    finally:
        server.communicate()


def drive(ask: Ask, driver: Driver, on_step: Callable[[], None]) -> str | None:
    """Returns what went wrong with the driver's last action, if it stopped at that."""
    while not (observation := ask({"op": "observe"}))["done"]:
        on_step()
        action = driver(observation)
        if action is None:
            outcome = observation["outcome"]
            return f"the driver stopped after this: {outcome['text']}" if outcome and not outcome["ok"] else None
        try:
            ask({"op": "step", "action": action})
        except InquestError:
            # The operator may have paused it while the driver thought.
            if not ask({"op": "observe"})["done"]:
                raise
    return None
