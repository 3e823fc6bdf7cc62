"""The program's errors, in the terms of someone who calls it from Python."""

from __future__ import annotations

# These are whole phrases, so that a path or a shell command in an error is left as it is.
PHRASES = {
    "another --output": "another `output`",
    "for --output": "for `output`",
    "give --reuse": "give `reuse`",
    "leave --at out": "leave `at` out",
    "--max-trials goes": "`max_trials` goes",
    "a lower --max-trials": "a lower `max_trials`",
    "add --trust": "pass `trust=True`",
    "add --accept-runtime-change": "pass `accept_runtime_change=True`",
    "with --capability-directory": "with the contract's `capability_directory`",
    ", or use --patch": "",
    ", or --price": "",
    ", or give --model and --base-url": ", or pass a `driver`",
    "`inquest best`": "`best()`",
    "`inquest cancel`": "`cancel()`",
    "`inquest fork`": "`fork()`",
    "`inquest fork --max-trials`": "`fork()` with `max_trials`",
    "or the launch with --resume": "or `run()` with `resume=True`",
    "`inquest resume`": "`resume()`",
    "`inquest status`": "`status()`",
    "follow it with `inquest watch`": "`wait()` for it",
    ", as `inquest run` prints it": ", such as the `output` of `run()`",
}


def for_python(text: str) -> str:
    for phrase, own in PHRASES.items():
        text = text.replace(phrase, own)
    return text
