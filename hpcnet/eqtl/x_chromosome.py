"""The X chromosome of an F2, where a mouse has one of two genotypes that its sex and pedigree decide."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array

# Females of the forward cross are AA or AB, those of the reverse cross BB or AB, and males A or B.
FORWARD, REVERSE, MALE = range(3)
DOSAGES = np.array([[0, 1], [2, 1], [0, 2]], np.float32)  # (group, state)


def f2_groups(calls: Array, sample_info: pd.DataFrame) -> Array | None:
    """Each sample's group. What the study does not say is read from the calls; None if that cannot be."""
    low, middle, high = ((calls == code).sum(axis=0) for code in range(3))
    male = (sample_info["sex"] == "male").to_numpy(bool, na_value=False)
    unknown = sample_info["sex"].isna().to_numpy()
    if unknown.all() and low.any() and high.any() and middle.any():
        return None
    if male.any() or not middle.any():
        male = male | (unknown & (middle == 0))
    direction = sample_info["cross_direction"].to_numpy(float, na_value=np.nan)
    usual = high[~male].sum() > low[~male].sum()
    reverse = np.where(np.isnan(direction), np.where(high == low, usual, high > low), direction == 1)
    return np.where(male, MALE, np.where(reverse, REVERSE, FORWARD))


def two_state_calls(calls: Array, groups: Array) -> Array:
    """Calls as the state within the sample's group, 0 or 1. An impossible genotype becomes missing."""
    states = np.empty_like(calls)
    for group in np.unique(groups):
        block = calls[:, groups == group]
        states[:, groups == group] = _states(group, set(np.unique(block).tolist()))[block + 1]
    return states


def _states(group: int, seen: set[int]) -> Array:
    """The state for a missing call, 0, 1, 2, not 0 and not 2. Files often borrow an autosome's codes."""
    if group == MALE:
        table = [-1, 0, 1 if 2 not in seen else 0 if 0 not in seen else -1, 1, 1, 0]
    elif group == FORWARD:
        table = [-1, 0, 1, -1 if 0 in seen else 0, 1, -1]
    else:
        table = [-1, -1 if 2 in seen else 0, 1, 0, -1, 1]
    return np.array(table, np.int8)


def effect_weights(groups: Array) -> Array:
    """(column, sample) factors of the dosage that give each group its own effect.

    The contrasts sum to zero, so the first coefficient is the average effect.
    """
    members = groups == np.unique(groups)[:, None]
    shares = members / members.mean(axis=1, keepdims=True)
    return np.vstack([np.ones(len(groups)), shares[1:] - shares[0]]).astype(np.float32)
