"""Times bare Dask tasks that each start `echo`. Usage: dask_peer.py SCHEDULER_FILE TASKS AT_ONCE.

It prints the seconds for all of them, given to Dask in one batch, and then given one by one as earlier ones finish.
"""

import subprocess
import sys
import time

import distributed


def start(number: int) -> bytes:
    return subprocess.run(["echo", "x:", str(number)], capture_output=True, check=True).stdout


def in_one_batch(client: distributed.Client, tasks: int) -> float:
    began = time.perf_counter()
    client.gather(client.map(start, range(tasks), pure=False))
    return time.perf_counter() - began


def one_by_one(client: distributed.Client, tasks: int, at_once: int) -> float:
    began = time.perf_counter()
    finishing = distributed.as_completed(client.submit(start, number, pure=False) for number in range(at_once))
    for number, future in enumerate(finishing, at_once):
        future.result()
        if number < tasks:
            finishing.add(client.submit(start, number, pure=False))
    return time.perf_counter() - began


if __name__ == "__main__":
    with distributed.Client(scheduler_file=sys.argv[1]) as own:
        print(in_one_batch(own, int(sys.argv[2])), one_by_one(own, int(sys.argv[2]), int(sys.argv[3])))
