"""`python -m tests.cluster.kills STUDY FOLDER METHOD SEEDS KILLS`: kill runs at random, and resume them.

Each attempt is a fork of this warm process, so the kills fall in the run and not in Python's start-up.
"""

import multiprocessing
import random
import sys
import time
from pathlib import Path

import hpcnet.pipeline.report


def main(study, folder, method, seeds, kills):
    hpcnet.pipeline.report.report = lambda result: None  # drawing takes longest, and would get most kills

    def attempt(number, workers=1):
        hpcnet.network(study, method=method, seeds=seeds, workers=workers, out=folder / str(number))

    attempt("warm")
    started = time.perf_counter()
    attempt("timed")
    length = time.perf_counter() - started
    chance, number, finished = random.Random(0), 0, False
    while kills or not finished:
        process = multiprocessing.get_context("fork").Process(
            target=attempt, args=(number, chance.randint(1, 2))
        )
        process.start()
        process.join(chance.uniform(0, length) if kills else None)
        process.kill()
        process.join()
        assert process.exitcode in (0, -9)
        finished = process.exitcode == 0
        kills -= not finished
        number += finished


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]), int(sys.argv[5]))
