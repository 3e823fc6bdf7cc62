"""Telling the program how to reach the cluster of a Dask `Client`."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from ._program import InquestError

if TYPE_CHECKING:
    import distributed

TLS = "DASK_DISTRIBUTED__COMM__TLS__"


def cluster(client: distributed.Client) -> dict[str, str]:
    """Its table `[execution.dask]`."""
    if client.scheduler is None:
        raise InquestError("this `Client` is closed", "make a new one")
    address = client.scheduler.address
    if address.startswith("inproc://"):
        raise InquestError("no other process can reach this `Client`'s cluster", "start it with `processes=True`")
    return {"scheduler": address, "python": sys.executable}


def variables(client: distributed.Client) -> dict[str, str]:
    """Its keys for TLS, in the variables that Dask reads. Each is a file or, for a temporary key, the text itself."""
    security = client.security
    keys = {
        "CA_FILE": security.tls_ca_file,
        "CLIENT__CERT": security.tls_client_cert,
        "CLIENT__KEY": security.tls_client_key,
    }
    return {TLS + name: key if "\n" in key else os.path.abspath(key) for name, key in keys.items() if key}
