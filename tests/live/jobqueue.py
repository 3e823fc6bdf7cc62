"""Keeps two Dask workers in Slurm's queue. Usage: jobqueue.py FOLDER WORD..., where the words come before a worker's."""

import shlex
import sys
import time

from dask_jobqueue import SLURMCluster

if __name__ == "__main__":
    folder, *prefix = sys.argv[1:]
    cluster = SLURMCluster(
        cores=2,
        processes=1,
        memory="1GB",
        nanny=False,
        python=shlex.join([*prefix, sys.executable]),
        local_directory=f"{folder}/disk",
        log_directory=folder,
        worker_extra_args=["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        scheduler_options={
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
            "scheduler_file": f"{folder}/scheduler.json",
        },
    )
    cluster.scale(jobs=2)
    time.sleep(600)
