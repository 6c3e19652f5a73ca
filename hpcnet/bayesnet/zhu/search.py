"""One seed: from a random graph to a best one, by adding, deleting, replacing and reversing edges."""

from typing import NamedTuple

import numpy as np

from hpcnet.arrays import Array
from hpcnet.bayesnet.zhu.families import Families, subsets
from hpcnet.jit import inner_kernel, kernel

# One pass over the possible edges at each temperature. The first pass tosses a coin for each: the random start.
TEMPERATURES = np.concatenate([[np.inf], np.geomspace(2.0, 0.2, 10)])
SMALLEST_GAIN = (
    1e-3  # above the rounding of float32 scores, so that equivalent graphs do not alternate for ever
)


class SearchSpace(NamedTuple):
    candidates: Array
    scores: Array
    required: Array
    members: Array
    toggled: Array
    moves: Array  # a row an edge worth trying: child, its slot for the parent, the parent's slot for it or -1


def search_space(families: Families) -> SearchSpace:
    candidates = families.candidates
    child, slot = np.nonzero(families.promising)
    is_child = candidates[candidates[child, slot]] == child[:, None]
    back = np.where(is_child.any(axis=1), is_child.argmax(axis=1), -1)
    moves = np.column_stack([child, slot, back]).astype(np.int32)
    return SearchSpace(candidates, families.scores, families.required, *subsets(candidates.shape[1]), moves)


def search(space: SearchSpace, rng: np.random.Generator) -> Array:
    """Each gene's parents, as the number of a set of its slots, in a graph that no single move improves."""
    family = space.required.copy()
    moves = space.moves.take(rng.permutation(len(space.moves)), axis=0)
    _anneal(space, moves, TEMPERATURES, rng, family, *np.zeros((2, len(family)), np.int64))
    return family


def holds(space: SearchSpace, family: Array) -> Array:
    """Which edges of `space.moves` a graph has."""
    child, slot, _ = space.moves.T
    own = family[child]
    toggled = space.toggled[own, slot]
    return (toggled >= 0) & (toggled < own)


@kernel
def _anneal(
    space: SearchSpace,
    moves: Array,
    temperatures: Array,
    rng: np.random.Generator,
    family: Array,
    seen: Array,
    stack: Array,
) -> None:
    """Sets are numbered by size, so toggling a slot gives a lower number exactly when the set holds it."""
    scores, toggled, members, candidates = space.scores, space.toggled, space.members, space.candidates
    passes, visit, changed = 0, 0, True
    while changed or passes <= len(temperatures):
        temperature = temperatures[passes] if passes < len(temperatures) else 0.0
        passes, changed = passes + 1, False
        for move in range(len(moves)):
            child, slot, back = moves[move, 0], moves[move, 1], moves[move, 2]
            parent, old = candidates[child, slot], family[child]
            new = toggled[old, slot]
            score = scores[child, new] if new >= 0 else -np.inf
            adding = not 0 <= new < old
            parent_old = parent_new = family[parent]
            if adding:
                for place in range(members.shape[1]):
                    if members[old, place] < 0:
                        break
                    replaced = toggled[toggled[old, members[old, place]], slot]
                    if scores[child, replaced] > score:
                        new, score = replaced, scores[child, replaced]
                if back >= 0 and 0 <= toggled[parent_old, back] < parent_old:
                    parent_new = toggled[parent_old, back]
                    score += scores[parent, parent_new] - scores[parent, parent_old]
            gain = score - scores[child, old]
            if temperature == 0:
                accepted = gain > SMALLEST_GAIN
            else:
                accepted = gain > -8 * temperature and rng.random() * (1 + np.exp(-gain / temperature)) < 1
            if not accepted:
                continue
            family[parent] = parent_new
            visit += 1
            if adding and _descends(parent, child, family, members, candidates, seen, visit, stack):
                family[parent] = parent_old
            else:
                family[child], changed = new, True


@inner_kernel
def _descends(
    gene: int,
    ancestor: int,
    family: Array,
    members: Array,
    candidates: Array,
    seen: Array,
    visit: int,
    stack: Array,
) -> bool:
    stack[0], depth = gene, 1
    while depth > 0:
        depth -= 1
        node = stack[depth]
        for place in range(members.shape[1]):
            slot = members[family[node], place]
            if slot < 0:
                break
            parent = candidates[node, slot]
            if parent == ancestor:
                return True
            if seen[parent] != visit:
                seen[parent] = visit
                stack[depth] = parent
                depth += 1
    return False
