"""Having a model write a contract."""

from __future__ import annotations

import os
from pathlib import Path

from ._program import call, flags


def draft(question: str, output: str | os.PathLike[str] = "inquest.toml", **driver: object) -> Path:
    """Has a model or an agent write the contract `output` for `question`, about the working directory.

    `driver` takes the flags of `inquest draft`, such as `model` and `base_url`, or `agent`. It prints the contract with
    what it would decide and cost, and returns its path. Nothing runs but one trial.
    """
    done = call(["draft", *flags(output=os.fspath(output), **driver), "--", question], is_interruptible=True)
    print(done.stdout, end="")
    return Path(output).absolute()
