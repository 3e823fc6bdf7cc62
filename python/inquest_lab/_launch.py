"""A command that starts a campaign, and that goes on with it when it is repeated."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from . import _cautions
from ._program import call, failure, flags, said

# How a campaign stands is no error, whichever of these codes tells of it.
STANDINGS = (0, 1, 3, 4, 130)
REFUSED = 2
LOCKED = 75


def _is_known(output: str | Path | None) -> bool:
    """Whether `output` is the run directory itself. Otherwise only the program can say which that is."""
    return output is not None and "{date}" not in str(output)


def run_directory(output: str | Path | None, printed: str, cwd: Path) -> Path:
    if _is_known(output):
        return cwd / str(output)
    last_line = printed.rstrip("\n").split("\n")[-1]
    return cwd / last_line.removeprefix("run directory: ")


@dataclass(frozen=True)
class Launch:
    words: list[str]
    # A contract's path, `-` for one on stdin, a fork's parent, or a follow-up's question.
    subject: str
    cwd: Path
    stdin: str = ""
    # What its runner needs beyond this process's own variables.
    variables: dict[str, str] = field(default_factory=dict, repr=False)

    def start(self, output: str | Path | None, *, resume: bool, accept_runtime_change: bool) -> Path:
        """Returns the run directory once a runner is at work there, or the campaign is at rest."""
        given = flags(output=output, resume=resume, accept_runtime_change=accept_runtime_change)
        words = [*self.words, "--detach", *given, "--", self.subject]
        codes = [*STANDINGS, LOCKED] if _is_known(output) else STANDINGS
        done = call(words, codes=codes, stdin=self.stdin, cwd=self.cwd, variables=self.variables)
        if said(done, "error") and done.returncode != LOCKED:
            raise failure(done)
        _cautions.pass_on(done.stderr)
        return run_directory(output, done.stdout, self.cwd)
