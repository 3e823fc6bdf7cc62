"""What the command line would have printed, and a caller who only reads the verdict would miss."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

# Unless logging is set up, this writes to stderr. The `warnings` module would be silent when a cell is run again.
LOGGER = logging.getLogger("inquest_lab")


def pass_on(stderr: str) -> None:
    """The notes and the warnings among what a launch printed."""
    for line in stderr.split("\n"):
        if line.startswith(("note: ", "warning: ")):
            LOGGER.warning("%s", line)


def tell_of_interrupt(directory: Path) -> None:
    """The caller gets no campaign, and may not have chosen its directory."""
    LOGGER.warning("interrupted: every finished trial is kept in %r", str(directory))


def tell(status: dict[str, Any], refusal: str | None = None) -> None:
    """A campaign's warnings, and why it has no verdict. `refusal` is that of a driver's last action."""
    lines = [f"warning: {warning}" for warning in status["warnings"]]
    if status["verdict"] == "open":
        reason = status["worded_reason"]
        standing = f"it is paused; {reason}" if status["phase"] == "paused" else reason
        reasons = [status["claims"][0]["open_reason"], standing, refusal]
        lines.extend(f"no verdict: {reason}" for reason in reasons if reason)
    for line in lines:
        LOGGER.warning("%s", "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in line))
