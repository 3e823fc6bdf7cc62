"""Follows pages of the manual as a reader would, each in a fresh folder, and fails where a page is wrong.

- A block right after a line that ends in a backticked file name and a colon is saved as that file. A saved launch
  contract must pass `inquest check`, unless a later block gives it to `inquest`.
- An `sh` block runs with `sh -e`, and must exit with 0.
- Each line of a `text` block must be in what the `sh` block before it printed. `…` matches anything, and durations,
  times of day, run directories, digests and the width of spaces do not count.
- Any other `toml` block is a part of a contract, whose keys and values `inquest check` must accept.

A comment on the line before a block changes that:

    <!-- exit 3 -->           it must exit with that code
    <!-- live -->             it and the rest of its `## ` section need the live tools, and run only with --live
    <!-- not run: REASON -->  it never runs

The verb and flags of each `inquest` command that does not run are still looked up in `--help`.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"( *)(`{3,})(\w*).*")
COMMENT = re.compile(r"<!--\s*(.*?)\s*-->")
FILE_NAME = re.compile(r"`([\w./-]*\.\w+)`:$")
KINDS_WITH_COMMANDS = ("sh", "console", "crontab", "ini", "yaml")
MASKS = [
    (re.compile(r"\s+"), " "),
    (re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{8}"), "<run>"),
    (re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(\.\d+)?Z?"), "<time>"),
    (re.compile(r"(?<![\w.])[0-9a-f]{12,}\b"), "<digest>"),
    (re.compile(r"(?<![\w.])\d+(\.\d+)? (µs|ms|s|min|h)\b( \d+ (s|min)\b)?"), "<duration>"),
]
# `check` reads the inputs once it has accepted every key and value, and before it asks anything of the machine.
ABSENT_INPUT = "an-input-that-is-absent"


class PageError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"{line}: {message}")


@dataclass
class Block:
    line: int
    kind: str
    text: str
    file: str | None
    exit_code: int
    is_live: bool
    never_runs: bool


def read_blocks(page: str) -> Iterator[Block]:
    lines = enumerate(page.splitlines(), 1)
    prose = ""
    exit_code = 0
    is_live = never_runs = False
    for number, line in lines:
        if fence := FENCE.fullmatch(line):
            indent, ticks, kind = fence.groups()
            text = ""
            for _, inner in lines:
                if inner.strip() == ticks:
                    break
                text += inner.removeprefix(indent) + "\n"
            else:
                raise PageError(number, "the block is never closed")
            named = FILE_NAME.search(prose)
            yield Block(number, kind, text, named[1] if named else None, exit_code, is_live, never_runs)
            prose = ""
            exit_code = 0
            never_runs = False
        elif comment := COMMENT.fullmatch(line.strip()):
            if code := re.fullmatch(r"exit (\d+)", comment[1]):
                exit_code = int(code[1])
            elif comment[1] == "live":
                is_live = True
            elif re.fullmatch(r"not run: .+", comment[1]):
                never_runs = True
            else:
                raise PageError(number, "a comment must be `exit CODE`, `live` or `not run: REASON`")
        elif line.strip():
            if exit_code or never_runs:
                raise PageError(number, "text stands between a comment and its block")
            prose = line.strip()
            is_live = is_live and not line.startswith("## ")


def masked(text: str) -> str:
    for pattern, mask in MASKS:
        text = pattern.sub(mask, text)
    return text


def is_printed(line: str, printed: str) -> bool:
    pattern = ".*".join(re.escape(masked(part).strip()) for part in line.split("…"))
    return any(re.search(pattern, masked(candidate)) for candidate in printed.splitlines())


def has_key(table: str, key: str) -> bool:
    return re.search(rf"^{key}\s*[=.]", table, re.MULTILINE) is not None


def whole_contract(part: str, top_keys: set[str]) -> str:
    """Adds what a contract needs to `part`. Leading keys that are not the top level's belong to `[evidence]`."""
    top, *rest = re.split(r"^(?=\[\[?[\w.]+\]\]?\s*(?:#.*)?$)", part, flags=re.MULTILINE)
    first_key = re.search(r"^\w+", top, re.MULTILINE)
    if first_key and first_key[0] not in top_keys:
        rest.insert(0, "[evidence]\n" + top)
        top = ""
    headers = [table.split()[0] for table in rest]

    def supply(header: str, defaults: dict[str, str]) -> None:
        if header not in headers:
            headers.append(header)
            rest.append(header + "\n")
        at = headers.index(header)
        rest[at] += "".join(f"{key} = {value}\n" for key, value in defaults.items() if not has_key(rest[at], key))

    if not has_key(top, "evidence"):
        supply("[evidence]", {"command": '["true"]'})
        if "[improve]" not in headers:
            supply("[evidence]", {"expect": '[{ metric = "x", op = "<", value = 1 }]'})
    if "[model]" in headers or "[fallback]" in headers:
        supply("[model]", {"name": '"model"', "base_url": '"http://127.0.0.1:8080/v1"'})
    if not has_key(top, "hypothesis"):
        top += 'hypothesis = "A statement."\n'
    if not has_key(top, "inputs"):
        top += "inputs = []\n"
    top = re.sub(r"^inputs\s*=\s*\[", f'inputs = ["{ABSENT_INPUT}", ', top, flags=re.MULTILINE)
    return top + "".join(rest)


def inquest_commands(script: str) -> Iterator[list[str]]:
    """The words of each `inquest` command, up to any `--`, without quoted text."""
    script = re.sub(r"'[^'\n]*'|\"[^\"\n]*\"", "TEXT", script.replace("\\\n", " "))
    script = re.sub(r"(^|\s)#.*", "", script)
    for command in re.finditer(r"(?<![\w.-])inquest +([^\n;&|<>)]+)", script):
        words = command[1].split()
        yield words[: words.index("--")] if "--" in words else words


class Shell:
    """Runs commands in one folder and one process group, with a clean environment."""

    def __init__(self, scratch: Path, path: str, group: int, timeout: float) -> None:
        self.scratch = scratch
        self.folder = scratch / "work"
        self.group = group
        self.timeout = timeout
        self.environment = {"PATH": path, "HOME": str(scratch / "home"), "LANG": "C.UTF-8"}
        # Where Slurm is installed, `check` and `doctor` would otherwise ask the machine's own scheduler.
        self.environment["SLURM_CONF"] = os.devnull
        self.folder.mkdir()
        (scratch / "home").mkdir()

    def run(self, line: int, *command: str) -> tuple[int, str]:
        # A pipe would stay open for as long as anything that the block left in the background.
        with tempfile.NamedTemporaryFile("ab", dir=self.scratch) as output:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                preexec_fn=lambda: os.setpgid(0, self.group),  # noqa: PLW1509 (this script has no threads)
            )
            try:
                code = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                code = None
            printed = Path(output.name).read_text(encoding="utf-8", errors="replace")
        if code is None:
            raise PageError(line, f"the block did not end within {self.timeout:g} s; it printed:\n{printed}")
        return code, printed


@contextmanager
def fresh_shell(path: str, timeout: float) -> Iterator[Shell]:
    # The leader keeps the group's id taken, so the signal reaches only what the page started.
    with (
        tempfile.TemporaryDirectory(prefix="manual-") as scratch,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, preexec_fn=os.setpgrp) as leader,  # noqa: PLW1509
    ):
        try:
            yield Shell(Path(scratch), path, leader.pid, timeout)
        finally:
            os.killpg(leader.pid, signal.SIGKILL)


class Reader:
    """Takes one page's blocks in order."""

    def __init__(self, shell: Shell, with_live: bool) -> None:
        self.shell = shell
        self.with_live = with_live
        self.counts: Counter[str] = Counter()
        self.unused_contracts: dict[str, Block] = {}
        self.last_script: Block | None = None
        self.printed = ""

    def follow(self, page: str) -> None:
        for block in read_blocks(page):
            self.counts[self.take(block)] += 1
        for name in list(self.unused_contracts):
            self.check_if_unused(name)

    def runs(self, block: Block) -> bool:
        return not block.never_runs and (self.with_live or not block.is_live)

    def take(self, block: Block) -> str:
        if block.file:
            self.save(block, block.file)
            return "saved"
        if block.kind == "sh":
            self.last_script = block
            if self.runs(block):
                self.run_script(block)
                return "ran"
        if block.kind in KINDS_WITH_COMMANDS:
            self.look_up_commands(block)
        if block.kind == "toml" and not block.never_runs:
            self.check_keys(block)
            return "checked"
        if block.kind == "text" and self.runs(block):
            if self.last_script is None:
                raise PageError(block.line, "no `sh` block comes before this output")
            if self.runs(self.last_script):
                self.find_output(block)
                return "checked"
        return "left"

    def save(self, block: Block, name: str) -> None:
        file = self.shell.folder / name
        if self.shell.folder.resolve() not in file.resolve().parents:
            raise PageError(block.line, f"`{name}` is outside the page's folder")
        self.check_if_unused(name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(block.text, encoding="utf-8")
        if block.text.startswith("#!"):
            file.chmod(0o755)
        if block.kind in KINDS_WITH_COMMANDS:
            self.look_up_commands(block)
        if block.kind in ("toml", "json") and re.search(r'^hypothesis *=|"hypothesis" *:', block.text, re.MULTILINE):
            if self.runs(block):
                self.unused_contracts[name] = block
            elif block.kind == "toml":
                self.check_keys(block)

    def check_if_unused(self, name: str) -> None:
        if block := self.unused_contracts.pop(name, None):
            code, printed = self.shell.run(block.line, "inquest", "check", name)
            if code != 0:
                raise PageError(block.line, f"`inquest check {name}` refuses the contract:\n{printed}")

    def run_script(self, block: Block) -> None:
        code, self.printed = self.shell.run(block.line, "sh", "-ec", block.text)
        if code != block.exit_code:
            raise PageError(block.line, f"the block exits with {code}, not {block.exit_code}:\n{self.printed}")
        for words in inquest_commands(block.text):
            for word in words:
                self.unused_contracts.pop(word, None)

    def find_output(self, block: Block) -> None:
        for number, line in enumerate(block.text.splitlines(), block.line + 1):
            if line.strip() and not is_printed(line, self.printed):
                raise PageError(number, f"`{line}` is not in what was printed:\n{self.printed}")

    def check_keys(self, block: Block) -> None:
        schema = json.loads(self.shell.run(block.line, "inquest", "schema", "contract")[1])
        contract = self.shell.scratch / "part.toml"
        whole = whole_contract(block.text, set(schema["properties"]))
        contract.write_text(whole, encoding="utf-8")
        _, printed = self.shell.run(block.line, "inquest", "check", str(contract))
        if f"the input `{ABSENT_INPUT}` does not exist" not in printed:
            raise PageError(block.line, f"`inquest check` refuses the block:\n{printed}\nas a part of:\n{whole}")

    def look_up_commands(self, block: Block) -> None:
        for words in inquest_commands(block.text):
            verb = [word for word in words[: 2 if words[:1] == ["runs"] else 1] if not word.startswith("-")]
            code, usage = self.shell.run(block.line, "inquest", *verb, "--help")
            if code != 0:
                raise PageError(block.line, f"there is no command `inquest {' '.join(verb)}`")
            known = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", usage, re.MULTILINE)
            for word in words:
                flag = re.match(r"\[?(--[\w-]+|-[a-zA-Z])", word)
                if flag and not any(flag[1] in names for names in known):
                    raise PageError(block.line, f"`inquest {' '.join(verb)}` has no flag `{flag[1]}`")


def follow(page: Path, path: str, with_live: bool, timeout: float) -> Counter[str]:
    text = page.read_text(encoding="utf-8")
    with fresh_shell(path, timeout) as shell:
        if page.name == "README.md":
            # Its reader stands in a checkout, where `cargo run` is this very program.
            shutil.copytree(REPO / "contracts", shell.folder / "contracts")
            text = text.replace("cargo run --release --", "inquest")
        reader = Reader(shell, with_live)
        reader.follow(text)
        return reader.counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inquest", type=Path, help="the program")
    parser.add_argument("pages", type=Path, nargs="+")
    parser.add_argument("--live", action="store_true", help="also run the live blocks, with $INQUEST_LIVE/venv")
    parser.add_argument("--timeout", type=float, default=300, help="the seconds that one block may take")
    options = parser.parse_args()
    if options.inquest.name != "inquest" or not os.access(options.inquest, os.X_OK):
        parser.error(f"{options.inquest} is not a program named inquest")

    folders = [str(options.inquest.absolute().parent), os.environ.get("PATH", os.defpath)]
    if options.live:
        venv = Path(os.environ.get("INQUEST_LIVE", Path.home() / ".cache/inquest-live")).absolute() / "venv/bin"
        if not venv.is_dir():
            parser.error(f"{venv} is missing; run tests/live/install.sh")
        folders.insert(1, str(venv))

    failed = False
    for page in options.pages:
        try:
            counts = follow(page, os.pathsep.join(folders), options.live, options.timeout)
        except (PageError, OSError) as error:
            print(f"{page}:{error}", file=sys.stderr, flush=True)
            failed = True
        else:
            summary = ", ".join(f"{what} {counts[what]}" for what in ("saved", "ran", "checked", "left"))
            print(f"{page}: {summary}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
