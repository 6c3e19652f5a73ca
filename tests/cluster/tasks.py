"""Tasks for the tests, in a module that workers can import."""

import os
import signal
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from hpcnet.cluster.streams import stream
from hpcnet.errors import InputError


def draws(seed, start, stop):
    return {"draw": np.array([stream(seed, "test", item).random() for item in range(start, stop)])}


def joined(results):
    return np.concatenate([result["draw"] for result in results])


def blas_threads(_, start, stop):
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return {"threads": np.array([pool["num_threads"] for pool in pools])}


def refuse(_, start, stop):
    raise InputError("gene 7 is constant")


def die_once(marker, start, stop):
    if start <= 5 < stop and not Path(marker).exists():
        Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return draws(0, start, stop)


def nothing_wrong():
    return None
