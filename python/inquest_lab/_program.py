"""Finding the `inquest` program, calling it, and raising what it refuses."""

from __future__ import annotations

import functools
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any


class InquestError(Exception):
    """A refusal or a failure, with its `cause` and, where one is known, a `hint` at the remedy."""

    def __init__(self, cause: str, hint: str | None = None) -> None:
        super().__init__(cause, hint)
        self.cause = cause
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.cause}\nhint: {self.hint}" if self.hint else self.cause


@functools.lru_cache(maxsize=1)
def program() -> str:
    """The one that was installed with this package, since a kernel's PATH often lacks its own venv."""
    try:
        installed = importlib.metadata.files("inquest-lab") or []
    except importlib.metadata.PackageNotFoundError:
        installed = []
    own = (os.path.abspath(str(file.locate())) for file in installed if file.name == "inquest")
    found = next((path for path in own if os.path.isfile(path)), None) or shutil.which("inquest")
    if found is None:
        raise InquestError("the `inquest` program is missing", "install `inquest-lab` again")
    return found


def environment() -> dict[str, str]:
    """As if this Python's environment were activated, which a kernel's often is not. Trials then find it as `python3`.

    The program is also asked to name this package's methods and arguments, in place of its commands and flags.
    """
    search_path = os.environ.get("PATH", os.defpath)
    own = os.path.dirname(sys.executable or "")
    if own and own not in search_path.split(os.pathsep):
        search_path = own + os.pathsep + search_path
    return {**os.environ, "PATH": search_path, "NO_COLOR": "1", "INQUEST_AUDIENCE": "python"}


def call(
    words: Sequence[str | Path],
    *,
    codes: Collection[int] = (0,),
    stdin: str = "",
    cwd: Path | None = None,
    variables: Mapping[str, str] | None = None,
    is_interruptible: bool = False,
) -> subprocess.CompletedProcess[str]:
    """Runs it in a session of its own, which an interrupt of the kernel does not reach, unless it `is_interruptible`."""
    done = subprocess.run(
        [program(), *words],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        cwd=cwd,
        env={**environment(), **(variables or {})},
        start_new_session=not is_interruptible,
        check=False,
    )
    if done.returncode not in codes:
        raise failure(done)
    return done


def said(done: subprocess.CompletedProcess[str], label: str) -> str | None:
    lines = done.stderr.split("\n")
    return next((line[len(label) + 2 :] for line in lines if line.startswith(f"{label}: ")), None)


def failure(done: subprocess.CompletedProcess[str]) -> InquestError:
    cause = said(done, "error") or done.stderr.strip() or f"inquest exited with code {done.returncode}"
    return InquestError(cause, said(done, "hint"))


def read(words: Sequence[str | Path], *, codes: Collection[int] = (0,)) -> Any:
    """The JSON that it prints."""
    done = call(words, codes=codes)
    if not done.stdout:
        raise failure(done)
    return json.loads(done.stdout)


def flags(**values: object) -> list[str]:
    """A flag for each value that is given. Its value is joined to it, so that none is taken for a flag."""
    given = {name.replace("_", "-"): value for name, value in values.items() if value is not None and value is not False}
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]
