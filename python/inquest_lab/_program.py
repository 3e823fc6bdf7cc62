"""Finding the `inquest` program, calling it, and raising what it refuses."""

from __future__ import annotations

import functools
import importlib.metadata
import json
import os
import shutil
import subprocess
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._wording import for_python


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


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    # An array of times would become a list of nanoseconds.
    if hasattr(value, "tolist") and getattr(getattr(value, "dtype", None), "kind", "") not in ("m", "M"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is no list, number or text")


def _refuse_long(digits: str) -> None:
    if not -(2**63) <= int(digits) < 2**64:
        raise ValueError(f"{digits} has more than 64 bits, and would be rounded")


def encode(value: object) -> str:
    """JSON, in which a path is a text, and a range or an array is a list."""
    try:
        text = json.dumps(value, default=_plain, allow_nan=False)
        json.loads(text, parse_int=_refuse_long)
        return text
    except (TypeError, ValueError) as error:
        raise InquestError(f"that cannot be written as JSON: {error}", "give finite numbers, texts and lists") from None


def call(
    words: Sequence[str | Path], *, codes: Collection[int] = (0,), stdin: str = "", cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs it in a session of its own, which an interrupt of the kernel does not reach."""
    done = subprocess.run(
        [program(), *words],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        cwd=cwd,
        env={**os.environ, "NO_COLOR": "1"},
        start_new_session=True,
        check=False,
    )
    if done.returncode not in codes:
        raise failure(done)
    return done


def said(done: subprocess.CompletedProcess[str], label: str) -> str | None:
    lines = done.stderr.split("\n")
    return next((line[len(label) + 2 :] for line in lines if line.startswith(f"{label}: ")), None)


def refusal(cause: str, hint: str | None) -> InquestError:
    """An error that the program gave."""
    return InquestError(for_python(cause), hint and for_python(hint))


def failure(done: subprocess.CompletedProcess[str]) -> InquestError:
    cause = said(done, "error") or done.stderr.strip() or f"inquest exited with code {done.returncode}"
    return refusal(cause, said(done, "hint"))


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
