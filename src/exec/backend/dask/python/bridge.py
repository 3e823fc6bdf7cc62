"""Carries messages between an Inquest runner and the `inquest` processes on Dask's workers, and reads none of them.

The runner writes frames to stdin and reads frames from stdout. A frame is an id, a length and so many bytes, whose
first line is JSON for this module. A reply has its order's id, and an event has the id 0.

This runs as `__main__`, so Dask sends the functions that workers call by value, and they need not have it installed.
"""

from __future__ import annotations

import asyncio
import collections
import concurrent.futures
import contextlib
import errno
import functools
import hashlib
import itertools
import json
import logging
import os
import platform
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Any, NoReturn

import distributed
import inquest_hosts

# Dask passes on any error of a worker's, and each must reach the runner.
# ruff: noqa: BLE001

HEAD = "<QQ"
CHUNK_BYTES = 8 << 20
POLL_SECONDS = 0.2
CACHE_ERRORS = (errno.EACCES, errno.ENOSPC, errno.EDQUOT, errno.EROFS)
CACHE_HINT = "; set DASK_TEMPORARY_DIRECTORY there to a folder that has room and is not mounted noexec"
# What a worker answers: its address, why it has no reply, and the reply.
Answer = tuple[str, "str | None", bytes]


def read_frame(stream: IO[bytes]) -> tuple[int, bytes] | None:
    head = stream.read(struct.calcsize(HEAD))
    if len(head) < struct.calcsize(HEAD):
        return None
    number, length = struct.unpack(HEAD, head)
    body = stream.read(length)
    return (number, body) if len(body) == length else None


def write_frame(stream: IO[bytes], number: int, body: bytes) -> None:
    stream.write(struct.pack(HEAD, number, len(body)))
    stream.write(body)
    stream.flush()


class Link:
    """On a worker, the `inquest` process that serves one runner."""

    def __init__(self, worker: Any, session: str, address: str, program: Path) -> None:
        self.address = address
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [program, "dask-worker"],
            cwd=program.parent.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            start_new_session=True,
        )
        self.numbers = itertools.count(1)
        self.waiting: dict[int, concurrent.futures.Future[Answer]] = {}
        self.writing = threading.Lock()
        self.reader = threading.Thread(target=self.read, args=(worker, session), daemon=True)
        self.reader.start()

    def ask(self, message: bytes) -> concurrent.futures.Future[Answer]:
        future: concurrent.futures.Future[Answer] = concurrent.futures.Future()
        future.set_running_or_notify_cancel()
        with self.writing:
            if self.process.stdin is None or self.process.stdin.closed:
                future.set_result(self.last_words())
                return future
            number = next(self.numbers)
            self.waiting[number] = future
            with contextlib.suppress(OSError):
                write_frame(self.process.stdin, number, message)
        return future

    def read(self, worker: Any, session: str) -> None:
        while self.process.stdout and (frame := read_frame(self.process.stdout)):
            number, body = frame
            if number == 0:
                worker.log_event(session, [self.address, body])
            else:
                self.waiting.pop(number).set_result((self.address, None, body))
        self.close()
        self.process.wait()
        for future in self.waiting.values():
            future.set_result(self.last_words())
        if links(worker).get(session) is self:
            del links(worker)[session]

    def last_words(self) -> Answer:
        said = os.pread(self.errors.fileno(), 400, 0).decode(errors="replace").strip()
        return self.address, f"its `inquest` has ended: {said or f'exit {self.process.poll()}'}", b""

    def close(self) -> None:
        """The process then ends its trials, and leaves."""
        with self.writing, contextlib.suppress(OSError):
            if self.process.stdin:
                self.process.stdin.close()


def links(worker: Any) -> dict[str, Link]:
    found: dict[str, Link] = vars(worker).setdefault("inquest_links", {})
    return found


def program_path(worker: Any, digest: str) -> Path:
    """Its cache lies beside Dask's own temporary files, in a folder that is this user's alone."""
    cache = Path(worker.local_directory).parent.parent / f"inquest-{os.getuid()}-{platform.node()}"
    cache.mkdir(mode=0o700, exist_ok=True)
    found = cache.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise OSError(f"{cache} is open to other users")
    (cache / "objects").mkdir(exist_ok=True)
    return cache / "objects" / digest


def has_digest(path: Path, digest: str) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == digest


def draft_of(program: Path, session: str) -> Path:
    return program.with_suffix(f".{session}")


async def inquest_put(session: str, digest: str, offset: int, chunk: bytes, dask_worker: Any) -> None:
    with draft_of(program_path(dask_worker, digest), session).open("ab" if offset else "wb") as draft:
        await asyncio.to_thread(draft.write, chunk)


async def inquest_start(session: str, digest: str, address: str, dask_worker: Any) -> bool:
    """Starts the program, if the cache has it."""
    if not hasattr(dask_worker, "inquest_links"):
        # Dask would log a line a second.
        logging.getLogger("distributed.worker").addFilter(lambda record: record.args != ("inquest_call",))
    program = program_path(dask_worker, digest)
    draft = draft_of(program, session)
    if await asyncio.to_thread(has_digest, draft, digest):
        draft.replace(program)
    elif not await asyncio.to_thread(has_digest, program, digest):
        return False
    program.chmod(0o700)
    program.touch()
    await inquest_stop(session, dask_worker)
    links(dask_worker)[session] = Link(dask_worker, session, address, program)
    return True


async def inquest_call(session: str, message: bytes, dask_worker: Any) -> Answer:
    """It must not raise, since Dask would then log the message, which may hold a secret."""
    if link := links(dask_worker).get(session):
        with contextlib.suppress(RuntimeError):
            return await asyncio.wrap_future(await asyncio.to_thread(link.ask, message))
    return "", "its `inquest` has ended", b""


def inquest_task(session: str, message: bytes) -> Answer:
    worker = distributed.get_worker()
    link = links(worker).get(session)
    if link is None:
        return "", "its `inquest` has ended", b""
    answer = link.ask(message)
    while not concurrent.futures.wait([answer], timeout=POLL_SECONDS).done:
        if worker.status.name in ("closing", "closed"):
            link.close()
    return answer.result()


async def inquest_stop(session: str, dask_worker: Any) -> None:
    if link := links(dask_worker).get(session):
        await asyncio.to_thread(link.close)
        await asyncio.to_thread(link.reader.join, 5)


class Bridge:
    def __init__(self, settings: dict[str, Any], out: IO[bytes], client: Any) -> None:
        self.settings = settings
        self.session: str = settings["session"]
        self.out = out
        self.client = client
        self.orders: dict[int, asyncio.Task[None]] = {}
        self.supplying: dict[str, asyncio.Lock] = collections.defaultdict(asyncio.Lock)
        self.started: set[str] = set()
        self.threads: dict[str, int] = {}
        self.backlog: list[Any] = []
        self.serials = itertools.count()

    @functools.cached_property
    def program(self) -> bytes:
        return Path(self.settings["program"]).read_bytes()

    def say(self, number: int, head: dict[str, Any], body: bytes = b"") -> None:
        write_frame(self.out, number, json.dumps(head).encode() + b"\n" + body)

    def pass_on(self, event: tuple[float, tuple[str, bytes]]) -> None:
        _, (worker, notice) = event
        self.say(0, {"event": "notice", "worker": worker}, notice)

    async def on(self, worker: str, function: Any, *arguments: object) -> Any:
        # Dask would try to reach it for half a minute.
        if worker not in self.threads:
            raise OSError("its worker has left")
        return (await self.client.run(function, *arguments, workers=[worker]))[worker]

    async def describe(self, worker: str) -> Answer:
        """A worker with another Python can still run these, which are sent by name."""
        functions = {"host": platform.node, "platform": platform.machine, "python": platform.python_version}
        return worker, None, json.dumps({key: await self.on(worker, one) for key, one in functions.items()}).encode()

    async def start(self, worker: str, host: str) -> Answer:
        program = (self.session, self.settings["digest"])
        self.started.add(worker)
        async with self.supplying[host]:
            if await self.on(worker, inquest_start, *program, worker):
                return worker, None, b""
            for offset in range(0, len(self.program), CHUNK_BYTES):
                await self.on(worker, inquest_put, *program, offset, self.program[offset : offset + CHUNK_BYTES])
            has_started = await self.on(worker, inquest_start, *program, worker)
        return worker, None if has_started else "the program arrived with another digest", b""

    async def submit(self, key: str, workers: list[str], function: Any, *arguments: object) -> Any:
        future = self.client.submit(function, *arguments, key=key, workers=workers)
        try:
            # Dask fetches results together. To cancel the wait for one would cancel the others, and all later ones.
            return await asyncio.shield(future)
        finally:
            future.release()

    async def occupy(self, worker: str) -> NoReturn:
        """Most business is over before the first of these tasks."""
        await asyncio.sleep(POLL_SECONDS / 2)
        while True:
            await self.submit(f"wait_{self.session}-{next(self.serials)}", [worker], time.sleep, POLL_SECONDS)

    def hold_backlog(self, count: int) -> None:
        """Dask expects these to take as long as the real tasks, since their keys begin alike."""
        while len(self.backlog) > count:
            self.backlog.pop().release()
        while len(self.backlog) < count:
            key = f"{self.session}-0-{next(self.serials)}"
            self.backlog.append(self.client.submit(abs, 0, key=key, workers=[self.session]))

    async def obey(self, number: int, order: dict[str, Any], message: bytes) -> None:
        try:
            if order["op"] == "describe":
                worker, error, reply = await self.describe(order["worker"])
            elif order["op"] == "start":
                worker, error, reply = await self.start(order["worker"], order["host"])
            elif order["op"] == "call":
                worker, error, reply = await self.on(order["worker"], inquest_call, self.session, message)
            elif order["op"] == "occupy":
                await self.occupy(order["worker"])
            else:
                key = f"{self.session}-{number}"
                worker, error, reply = await self.submit(key, order["workers"], inquest_task, self.session, message)
        except (Exception, asyncio.CancelledError) as failure:
            is_of_the_cache = order["op"] == "start" and getattr(failure, "errno", None) in CACHE_ERRORS
            worker, error, reply = "", described(failure) + (CACHE_HINT if is_of_the_cache else ""), b""
        self.say(number, {"worker": worker, "error": error}, reply)

    def take(self, number: int, body: bytes) -> None:
        line, _, message = body.partition(b"\n")
        order = json.loads(line)
        if order["op"] == "backlog":
            self.hold_backlog(order["count"])
        elif order["op"] != "cancel":
            self.orders[number] = asyncio.create_task(self.obey(number, order, message))
            self.orders[number].add_done_callback(lambda _: self.orders.pop(number))
        elif number in self.orders:
            self.orders[number].cancel()

    async def watch(self, absent: dict[str, str | None]) -> None:
        """Tells of each change among the workers, until the scheduler is lost."""
        told = None
        while self.client.status == "running":
            self.threads = await asyncio.wait_for(self.client.nthreads(), self.settings["patience"])
            event = {"event": "workers", "threads": self.threads, "absent": dict(absent)}
            if event != told:
                self.say(0, event)
            told = event
            await asyncio.sleep(POLL_SECONDS)
        raise OSError("the connection to the scheduler is lost")

    async def stop(self) -> None:
        with contextlib.suppress(Exception):
            present = list(self.started.intersection(await asyncio.wait_for(self.client.nthreads(), 2)))
            await asyncio.wait_for(self.client.run(inquest_stop, self.session, workers=present, on_error="ignore"), 6)


def described(failure: BaseException) -> str:
    cause = f" ({failure.__cause__})" if failure.__cause__ else ""
    return (str(failure) or type(failure).__name__) + cause


async def serve(settings: dict[str, Any], out: IO[bytes], orders: asyncio.Queue[tuple[int, bytes]]) -> None:
    async with contextlib.AsyncExitStack() as stack:
        absent: dict[str, str | None] = {}
        place = {"address": settings["scheduler"], "scheduler_file": settings["scheduler_file"]}
        if settings["hosts"]:
            place = await stack.enter_async_context(inquest_hosts.cluster(settings, absent))
        client = distributed.Client(**place, asynchronous=True, timeout=10, set_as_default=False, name="inquest")
        await asyncio.wait_for(client, settings["patience"])
        stack.push_async_callback(client.close, timeout=2)
        bridge = Bridge(settings, out, client)
        stack.push_async_callback(bridge.stop)
        client.subscribe_topic(bridge.session, bridge.pass_on)
        own = {"host": platform.node(), "platform": platform.machine(), "python": platform.python_version()}
        bridge.say(0, {"event": "connected", "address": client.scheduler.address, "own": own})

        async def obey() -> None:
            while True:
                bridge.take(*await orders.get())

        obeying = asyncio.create_task(obey())
        stack.callback(obeying.cancel)
        try:
            await bridge.watch(absent)
        except Exception as failure:
            # The runner hears of it at once, and not only when all is closed.
            bridge.say(0, {"event": "failed", "cause": described(failure)})


async def serve_until_the_runner_leaves(settings: dict[str, Any], out: IO[bytes]) -> None:
    loop = asyncio.get_running_loop()
    orders: asyncio.Queue[tuple[int, bytes]] = asyncio.Queue()
    serving = asyncio.create_task(serve(settings, out, orders))

    def read() -> None:
        while frame := read_frame(sys.stdin.buffer):
            loop.call_soon_threadsafe(orders.put_nowait, frame)
        loop.call_soon_threadsafe(serving.cancel)

    threading.Thread(target=read, daemon=True).start()
    try:
        await serving
    except (Exception, asyncio.CancelledError) as failure:
        with contextlib.suppress(OSError):
            write_frame(out, 0, json.dumps({"event": "failed", "cause": described(failure)}).encode() + b"\n")
    # Python would wait for the thread that reads stdin.
    os._exit(0)


def main(settings: dict[str, Any]) -> None:
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    logging.disable(logging.ERROR)
    asyncio.run(serve_until_the_runner_leaves(settings, out))
