"""Starts a Dask scheduler here and a worker on each host through `ssh`, and stops them.

Each side listens on its own loopback, with TLS and a key that lasts as long as the cluster. `ssh` forwards those ports,
so no firewall needs to let anything else in.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import logging
import os
import random
import select
import shlex
import socket
import sys
import tempfile
from collections.abc import AsyncIterator
from typing import Any

import distributed

LOOPBACK = "127.0.0.1"
# Linux gives these ports to no outgoing connection.
PORTS = range(20000, 32000)
LONGEST_REST_SECONDS = 60


def without_http(server: Any) -> Any:
    """Dask's servers otherwise open a plain port for their status pages, also with no dashboard."""
    return type(server.__name__, (server,), {"start_http_server": lambda *_, **__: None})


def security_of(key: str, certificate: str) -> Any:
    roles = ("client", "scheduler", "worker")
    pairs = {f"tls_{role}_{part}": text for role in roles for part, text in [("key", key), ("cert", certificate)]}
    return distributed.Security(require_encryption=True, tls_ca_file=certificate, **pairs)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def remote_command(settings: dict[str, Any]) -> str:
    """The Python of the same path as here, or else the one that the host finds under the contract's name for it."""
    script = (
        'p=$1; test -x "$p" || p=$2; case $p in "~/"*) p=$HOME/${p#??};; esac; '
        'cd / && exec "$p" -c "$3" inquest-dask-worker'
    )
    return shlex.join(["sh", "-c", script, "sh", sys.executable, settings["python"], settings["loader"]])


async def run_worker(name: str, settings: dict[str, Any], scheduler: Any, absent: dict[str, str | None]) -> str:
    """Returns the last words of `ssh`, once that has ended."""
    scheduler_port, worker_port = random.sample(PORTS, 2)
    contact_port = free_port()
    own = {
        "modules": [["__main__", dict(settings["modules"])[__name__]]],
        "scheduler": f"tls://{LOOPBACK}:{scheduler_port}",
        "port": worker_port,
        "contact": f"tls://{LOOPBACK}:{contact_port}",
        "key": scheduler.security.tls_worker_key,
        "certificate": scheduler.security.tls_worker_cert,
        "silence": settings["silence"],
    }
    options = ["BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=15", "RemoteCommand=none"]
    with tempfile.TemporaryFile() as said:
        ssh = await asyncio.create_subprocess_exec(
            *["ssh", "-T", *(f"-o{option}" for option in options)],
            *["-R", f"{LOOPBACK}:{scheduler_port}:{LOOPBACK}:{scheduler.port}"],
            *["-L", f"{LOOPBACK}:{contact_port}:{LOOPBACK}:{worker_port}"],
            *["--", name, remote_command(settings)],
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=said,
        )
        assert ssh.stdin is not None
        try:
            ssh.stdin.write(json.dumps(own).encode())
            while ssh.returncode is None:
                ssh.stdin.write(b"\n")
                if own["contact"] in scheduler.workers:
                    absent.pop(name, None)
                with contextlib.suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(ssh.wait(), 0.1 if name in absent else 10)
        finally:
            ssh.stdin.close()
            try:
                await asyncio.wait_for(ssh.wait(), 3)
            except asyncio.TimeoutError:
                ssh.kill()
        said.seek(0)
        lines = [line for line in said.read().decode(errors="replace").splitlines() if line.strip()]
    refusals = [line for line in lines[:-1] if "forwarding failed" in line]
    return "; ".join(refusals + lines[-1:])[:400] or f"ssh has ended with code {ssh.returncode}"


async def keep_worker(name: str, settings: dict[str, Any], scheduler: Any, absent: dict[str, str | None]) -> None:
    rest = 1
    while True:
        try:
            cause = await run_worker(name, settings, scheduler, absent)
        except OSError as error:
            cause = str(error)
        rest = min(2 * rest, LONGEST_REST_SECONDS) if name in absent else 1
        absent[name] = cause
        await asyncio.sleep(rest)


@contextlib.asynccontextmanager
async def cluster(settings: dict[str, Any], absent: dict[str, str | None]) -> AsyncIterator[dict[str, Any]]:
    """Gives a client's arguments once a worker has joined. `absent` has the other hosts, and why if that is known."""
    security = distributed.Security.temporary()
    scheduler = without_http(distributed.Scheduler)
    async with scheduler(host=LOOPBACK, port=0, protocol="tls", security=security, dashboard=False) as running:
        absent.update(dict.fromkeys(settings["hosts"]))
        keepers = [asyncio.create_task(keep_worker(name, settings, running, absent)) for name in absent]
        try:
            while not running.workers:
                if len(absent) == len(keepers) and all(absent.values()):
                    raise OSError("; ".join(f"{name}: {cause}" for name, cause in list(absent.items())[:3]))
                await asyncio.sleep(0.02)
            yield {"address": running.address, "security": security}
        finally:
            for keeper in keepers:
                keeper.cancel()
            await asyncio.wait(keepers)


def wait_for_silence(seconds: float) -> None:
    while select.select([0], [], [], seconds)[0] and os.read(0, 4096):
        pass


async def work(settings: dict[str, Any]) -> None:
    worker = await without_http(distributed.Worker)(
        settings["scheduler"],
        host=LOOPBACK,
        port=settings["port"],
        protocol="tls",
        contact_address=settings["contact"],
        security=security_of(settings["key"], settings["certificate"]),
        dashboard=False,
        memory_limit=0,
        death_timeout=20,
    )
    ends = [worker.finished(), asyncio.to_thread(wait_for_silence, settings["silence"])]
    await asyncio.wait([asyncio.create_task(end) for end in ends], return_when=asyncio.FIRST_COMPLETED)
    with contextlib.suppress(Exception):
        await asyncio.wait_for(worker.close(executor_wait=False), 2)
    # Python would wait for the threads of tasks.
    os._exit(0)


def main(settings: dict[str, Any]) -> None:
    """What a host runs."""
    logging.disable(logging.ERROR)
    asyncio.run(work(settings))
