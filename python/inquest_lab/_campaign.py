"""A campaign, and the two ways to get one."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from . import _cautions, _dask, _notebook
from ._driving import Driver, drive, served
from ._encoding import encode
from ._figure import Figure
from ._launch import REFUSED, STANDINGS, Launch, run_directory
from ._program import InquestError, call, failure, flags, read, said

if TYPE_CHECKING:
    import distributed
    import pandas

    # A campaign whose trials another may take, or a folder of them.
    Lender = Union["Campaign", str, os.PathLike[str]]

# The record spells the numbers that JSON lacks as these texts.
NOT_FINITE = ("NaN", "Infinity", "-Infinity")


class Campaign:
    """A run directory. Each call reads the record anew, so nothing here goes stale.

    Get one from `run`, `open`, `fork` or `ask`.
    """

    def __init__(self, directory: Path, *, _launch: Launch | None = None) -> None:
        self.directory = directory
        self._launch = _launch
        self._variables = _launch.variables if _launch else {}

    def __repr__(self) -> str:
        return f"<Campaign {self.directory.name}: {_notebook.line(self.status())}>"

    def _repr_html_(self) -> str:
        return _notebook.framed(call(["report", self.directory, "--html", "-"]).stdout)

    def status(self) -> dict[str, Any]:
        """What `inquest status --json` prints."""
        status = self._worded_status()
        del status["worded_reason"]
        return status

    def _worded_status(self) -> dict[str, Any]:
        """The same, with the reason in this package's terms as `worded_reason`."""
        status: dict[str, Any] = read(["status", self.directory, "--json"])
        return status

    @property
    def verdict(self) -> str:
        """The hypothesis's status: "supported", "falsified" or "open"."""
        return str(self.status()["verdict"])

    @property
    def claims(self) -> list[dict[str, Any]]:
        """Each claim with its status, its grade, its estimate and its answer. The first is the hypothesis."""
        return list(self.status()["claims"])

    def trials(self, where: str | None = None) -> list[dict[str, Any]]:
        """Every trial that has finished, as `inquest trials --json` lists them. `where` is its filter."""
        return list(read(["trials", self.directory, "--json", *flags(where=where)]))

    def to_pandas(self, where: str | None = None) -> pandas.DataFrame:
        """A row for each trial, with the columns of `inquest trials --csv`, such as `case.dt` and `metrics.error`."""
        try:
            import pandas
        except ImportError:
            raise InquestError("pandas is not installed", "pip install pandas, or use `trials()`") from None
        typed = read(["trials", self.directory, "--typed-table", *flags(where=where)])
        table = pandas.DataFrame(**typed)
        for index, name in enumerate(table.columns):
            values = [row[index] for row in typed["data"]] if table[name].dtype.kind == "f" else []
            if any(isinstance(value, int) and float(value) != value for value in values):
                table[name] = pandas.Series(values, dtype=object)
            elif name.startswith("metrics.") and table[name].isin(NOT_FINITE).any():
                table[name] = [float(value) if value in NOT_FINITE else value for value in table[name]]
        return table

    def plot(
        self,
        x: str | None = None,
        y: str | None = None,
        by: str | None = None,
        *,
        log: str | None = None,
        where: str | None = None,
        claim: str | None = None,
    ) -> Figure:
        """The claim's own figure, or the metric `y` by the parameter `x`, with a line for each value of `by`."""
        return Figure(self.directory, flags(x=x, y=y, by=by, log=log, where=where, claim=claim))

    def export(self, output: str | os.PathLike[str], *, with_hidden: bool | None = None) -> None:
        """Writes the archive that `inquest export` does. With hidden files, `with_hidden` must say whether they go along."""
        choice = flags(with_hidden=with_hidden, without_hidden=with_hidden is False)
        call(["export", self.directory, *flags(output=_path(output)), *choice])

    def wait(self, timeout: float | None = None) -> Campaign:
        """Returns once no runner is at work: it has ended, paused or died. An interrupt only ends the wait."""
        _cautions.tell(self._wait(timeout, _notebook.ProgressLine()))
        return self

    def _wait(self, timeout: float | None, progress: _notebook.ProgressLine) -> dict[str, Any]:
        """Returns the last status."""
        start = time.monotonic()
        while True:
            status = self._worded_status()
            progress.show(status)
            waited = time.monotonic() - start
            if status["runner"]["state"] != "alive":
                return status
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"{self.directory} is still running after {timeout} s")
            time.sleep(min(0.02 + waited / 10, 0.5))

    def _stop(self) -> None:
        """Ends its runner as a shutdown would, which keeps every finished trial."""
        runner = self.status()["runner"]
        if runner["state"] == "alive":
            with contextlib.suppress(ProcessLookupError):
                os.kill(runner["pid"], signal.SIGTERM)

    def pause(self, *, wait: bool = True) -> None:
        """Pauses it once the work in flight has finished. Without `wait`, it only asks for that."""
        call(["pause", self.directory, *flags(wait=wait)])

    def resume(
        self, *, detach: bool = False, driver: Driver | None = None, accept_runtime_change: bool = False
    ) -> Campaign:
        """Goes on after a pause, an interrupt or a crash."""
        if driver is not None:
            _refuse_beside_driver(detach=detach, accept_runtime_change=accept_runtime_change)
            return _driven({"op": "open", "dir": self.directory}, driver, self._variables)
        return _attended(lambda: self._start_again(accept_runtime_change), detach)

    def _start_again(self, accept_runtime_change: bool) -> Campaign:
        words = ["resume", "--detach", *flags(accept_runtime_change=accept_runtime_change), str(self.directory)]
        done = call(words, codes=[*STANDINGS, REFUSED], variables=self._variables)
        if self._launch is not None and said(done, "type") == "outside_paths":
            # `resume` follows no path outside the run. The launch itself may.
            self._launch.start(self.directory, resume=True, accept_runtime_change=accept_runtime_change)
        elif said(done, "error"):
            raise failure(done)
        return self

    def cancel(self) -> None:
        """Ends it for good, with a report."""
        call(["cancel", self.directory])

    def extend(
        self,
        *,
        wall: str | float | None = None,
        actions: int | None = None,
        tokens: int | None = None,
        cost: float | None = None,
        command: str | float | None = None,
        memory: str | int | None = None,
    ) -> None:
        """Adds to the budget, also once that is spent. `command` and `memory` raise the limits of one trial."""
        more = flags(wall=wall, actions=actions, tokens=tokens, cost=cost, command=command, memory=memory)
        call(["extend", *more, "--", self.directory])

    def steer(self, advice: str) -> None:
        """Gives the driver advice, which is recorded and changes no claim."""
        call(["steer", "--", self.directory, advice])

    def verify(self) -> dict[str, Any]:
        """Recomputes the record and every verdict. It raises on any difference, and else returns what was checked."""
        found: dict[str, Any] = read(["verify", self.directory, "--json"], codes=(0, 1))
        if found["problems"]:
            raise InquestError("the record does not verify: " + "; ".join(found["problems"]), "restore it from a backup")
        return found

    def fork(
        self,
        output: str | os.PathLike[str],
        *,
        at: int | None = None,
        max_trials: int | None = None,
        instruction: str | None = None,
        max_wall_seconds: float | None = None,
        trust: bool = False,
        detach: bool = False,
        driver: Driver | None = None,
        accept_runtime_change: bool = False,
    ) -> Campaign:
        """Runs a new campaign that goes on from this one, as `inquest fork` does. Repeated, it goes on with that."""
        changes = flags(at=at, max_trials=max_trials, instruction=instruction, max_wall_seconds=max_wall_seconds)
        place = _path(output)
        if driver is not None:
            _refuse_beside_driver(detach=detach, trust=trust, accept_runtime_change=accept_runtime_change)
            made = call(["fork", *changes, *flags(no_run=True, output=place), self.directory])
            child = run_directory(place, made.stdout, Path.cwd())
            return _driven({"op": "open", "dir": child}, driver, self._variables)
        words = ["fork", *changes, *flags(trust=trust or self._launch is not None)]
        launch = Launch(words, str(self.directory), Path.cwd(), variables=self._variables)
        return _launched(launch, place, detach=detach, resume=False, accept_runtime_change=accept_runtime_change)

    def ask(
        self,
        question: str,
        output: str | os.PathLike[str],
        *,
        trust: bool = False,
        detach: bool = False,
        **driver: object,
    ) -> Campaign:
        """Runs a follow-up on `question`, as `inquest ask` does. Repeated, it goes on with that.

        `driver` takes that command's flags, such as `model` and `base_url`, or `agent`.
        """
        words = ["ask", *flags(trust=trust or self._launch is not None, **driver), str(self.directory)]
        launch = Launch(words, question, Path.cwd(), variables=self._variables)
        return _launched(launch, _path(output), detach=detach, resume=False, accept_runtime_change=False)

    def best(self, output: str | os.PathLike[str] | None = None, *, candidate: int | None = None) -> dict[str, Any]:
        """An improvement campaign's best candidate. Its files and its values are written into any `output`.

        Rely on its `gain` only if `confirmed` is true, and read the `headline` for any caveat. With `candidate`,
        such as a member of the `front`, that one is written instead.
        """
        call(["best", self.directory, *flags(output=output and _path(output), candidate=candidate)])
        status = self.status()
        return {**status["improve"], "confirmed": status["verdict"] == "supported", "headline": status["headline"]}


def _path(path: str | os.PathLike[str]) -> str:
    """No shell stands between the caller and the program, so `~` is replaced here."""
    return os.path.expanduser(path)


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[None]:
    """Raises an interrupt only once the block is done. Only the main thread gets one."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    noted: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: noted.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL if before is None else before)
    if noted:
        signal.raise_signal(signal.SIGINT)


def _attended(start: Callable[[], Campaign], detach: bool) -> Campaign:
    progress = _notebook.ProgressLine()
    campaign = None
    try:
        # A launch that was cut off could leave a runner that nobody knows of.
        with _deferred_interrupt():
            campaign = start()
        if not detach:
            _cautions.tell(campaign._wait(None, progress))
        return campaign
    except KeyboardInterrupt:
        if campaign is not None:
            campaign._stop()
            campaign._wait(None, progress)
            _cautions.tell_of_interrupt(campaign.directory)
        raise


def _launched(
    launch: Launch, output: str | None, *, detach: bool, resume: bool, accept_runtime_change: bool
) -> Campaign:
    def start() -> Campaign:
        directory = launch.start(output, resume=resume, accept_runtime_change=accept_runtime_change)
        return Campaign(directory, _launch=launch)

    return _attended(start, detach)


def _refuse_beside_driver(**arguments: object) -> None:
    """A driver's campaign is run by `inquest serve`, which has none of these settings."""
    for name, value in arguments.items():
        if value:
            raise InquestError(f"a campaign with a `driver` takes no `{name}`", "leave one of them out")


def _driven(opening: Mapping[str, Any], driver: Driver, variables: dict[str, str]) -> Campaign:
    progress = _notebook.ProgressLine()
    with served(Path.cwd(), variables) as ask:
        campaign = Campaign(Path(ask(opening)["directory"]))
        campaign._variables = variables
        try:
            refusal = drive(ask, driver, lambda: progress.show(ask({"op": "snapshot"})) if progress.is_shown else None)
        except KeyboardInterrupt:
            _cautions.tell_of_interrupt(campaign.directory)
            raise
    status = campaign._worded_status()
    progress.show(status)
    _cautions.tell(status, refusal)
    return campaign


def run(
    contract: str | os.PathLike[str] | Mapping[str, Any],
    output: str | os.PathLike[str] | None = None,
    *,
    detach: bool = False,
    driver: Driver | None = None,
    client: distributed.Client | None = None,
    reuse: Lender | Iterable[Lender] = (),
    resume: bool = False,
    revise: bool = False,
    accept_runtime_change: bool = False,
) -> Campaign:
    """Runs a campaign in the directory `output`. Repeated, it goes on, or starts the next revision after an edit.

    `contract` is a file, or a dict whose paths are relative to the working directory. With `detach` this returns once
    the campaign runs. `reuse` names campaigns whose trials it may take, and `resume` also lifts a pause.
    `revise` starts a revision where none starts unasked. An interrupt stops the campaign and leaves it resumable.
    With a Dask `client`, the trials run on its cluster.
    """
    place = None if output is None else _path(output)
    lenders = [reuse] if isinstance(reuse, (str, os.PathLike, Campaign)) else list(reuse)
    cluster = None if client is None else _dask.cluster(client)
    variables = {} if client is None else _dask.variables(client)
    if driver is not None:
        _refuse_beside_driver(detach=detach, reuse=lenders, revise=revise, accept_runtime_change=accept_runtime_change)
        given = contract if isinstance(contract, Mapping) else _path(contract)
        return _driven({"op": "create", "contract": given, "output": place, "dask": cluster}, driver, variables)
    words = ["run", *(f"--reuse={_path(one.directory if isinstance(one, Campaign) else one)}" for one in lenders)]
    words += ["--revise"] if revise else []
    words += [] if cluster is None else [f"--dask={encode(cluster)}"]
    if isinstance(contract, Mapping):
        launch = Launch(words, "-", Path.cwd(), encode(contract), variables)
    else:
        launch = Launch(words, _path(contract), Path.cwd(), variables=variables)
    return _launched(launch, place, detach=detach, resume=resume, accept_runtime_change=accept_runtime_change)


def open(directory: str | os.PathLike[str]) -> Campaign:
    """The campaign in a run directory, whether it runs or not. Nothing is started."""
    campaign = Campaign(Path(_path(directory)).absolute())
    campaign.status()
    return campaign
