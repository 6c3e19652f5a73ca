"""The named scenarios of `hpcnet simulate`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.simulate import wiring
from hpcnet.simulate.cohort import simulate_cohort
from hpcnet.simulate.intercross import Signal, simulate_intercross
from hpcnet.simulate.kinetic import simulate_kinetic
from hpcnet.simulate.simulation import Simulation
from hpcnet.simulate.structural import simulate_structural

FEWEST_SAMPLES, FEWEST_GENES = 10, 6


def _intercross(
    shape: Callable[[int, np.random.Generator], wiring.Wiring],
    signal: Signal,
    *,
    rng: np.random.Generator,
    samples: int,
    genes: int = wiring.BXD_GENES,
    network: pd.DataFrame | None = None,
    heritability: float | None = None,
    correlation: float | None = None,
    correlation_sd: float | None = None,
    quadratic: float | None = None,
) -> Simulation:
    asked = {
        "heritability": heritability,
        "correlation": correlation,
        "correlation_sd": correlation_sd,
        "quadratic": quadratic,
    }
    changes: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    for name, value in changes.items():
        if not 0 <= value <= 1:
            raise InputError(f"{name} is {value}; give a value from 0 to 1.")
    truth = shape(genes, rng) if network is None else wiring.from_edges(network)
    return simulate_intercross(truth, replace(signal, **changes), samples, rng)


def _triples(genes: int, rng: np.random.Generator) -> wiring.Wiring:
    return wiring.triples(genes)


_bxd = partial(_intercross, wiring.bxd_like)

# A scenario is a function of keywords: rng, samples, genes and any settings of its own.
SCENARIOS: dict[str, Callable[..., Simulation]] = {
    "triples": partial(_intercross, _triples, Signal(0.45, 0.1, quadratic=0), samples=100, genes=2160),
    "bxd-strong": partial(_bxd, Signal(0.7, 0.1), samples=100),
    "bxd-weak": partial(_bxd, Signal(0.33, 0.11), samples=300),
    "bxd-faint": partial(_bxd, Signal(0.33, 0.11, heritability=0.25), samples=200),
    "confounded": partial(_bxd, Signal(0.5, 0.15, factors=5, noise=0.45), samples=300),
    "kinetic": partial(simulate_kinetic, samples=300, genes=1000),
    "structural": simulate_structural,
    "cohort": simulate_cohort,
    "cohort-noise": partial(simulate_cohort, effect=0.0),
}


def simulate_scenario(name: str, *, seed: int = 0, **settings: Any) -> Simulation:
    """Draw one study. `samples`, `genes` and the other settings keep the scenario's values where None."""
    if name not in SCENARIOS:
        raise InputError(f"There is no scenario {name!r}. Choose from: {', '.join(SCENARIOS)}.")
    given = {setting: value for setting, value in settings.items() if value is not None}
    known = [setting for setting in signature(SCENARIOS[name]).parameters if setting != "rng"]
    for setting in given.keys() - known:
        raise InputError(f"The scenario {name!r} has no setting {setting!r}. It takes: {', '.join(known)}.")
    for setting, fewest in (("samples", FEWEST_SAMPLES), ("genes", FEWEST_GENES)):
        if given.get(setting, fewest) < fewest:
            raise InputError(f"{setting} is {given[setting]}; simulate at least {fewest}.")
    return SCENARIOS[name](rng=np.random.default_rng(seed), **given)
