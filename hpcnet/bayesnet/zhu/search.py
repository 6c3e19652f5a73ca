"""One seed: from a random graph to a good one, by adding, deleting, replacing and reversing edges."""

from typing import NamedTuple

import numpy as np

from hpcnet.arrays import Array
from hpcnet.bayesnet.zhu.families import Families, subsets
from hpcnet.jit import inline_kernel, kernel

# One pass over the edges at each temperature. The first tosses a coin for each edge: the random start.
# Cooling stops short of zero. At zero all seeds keep the same weak edges, and their share says nothing.
TEMPERATURES = np.concatenate([[np.inf], np.geomspace(4.0, 0.5, 10)])
HOPELESS = -8  # a loss of this many temperatures is refused without a draw


class SearchSpace(NamedTuple):
    """The family scores, and the edges worth trying: those into gene g are first[g] to first[g + 1]."""

    candidates: Array
    scores: Array
    required: Array
    members: Array
    toggled: Array
    first: Array
    slot: Array  # the parent's, among the child's candidates
    back: Array  # the child's slot among the parent's candidates, or -1


def search_space(families: Families) -> SearchSpace:
    candidates = families.candidates
    child, slot = np.nonzero(families.promising)
    is_child = candidates[candidates[child, slot]] == child[:, None]
    back = np.where(is_child.any(axis=1), is_child.argmax(axis=1), -1)
    first = np.searchsorted(child, np.arange(len(candidates) + 1))
    edges = (column.astype(np.int32) for column in (first, slot, back))
    return SearchSpace(candidates, families.scores, families.required, *subsets(candidates.shape[1]), *edges)


def search(space: SearchSpace, rng: np.random.Generator) -> Array:
    """Each gene's parents, as the number of a set of its slots."""
    family = space.required.copy()
    parents = np.empty((len(family), space.members.shape[1]), np.int32)
    _anneal(
        space,
        rng.permutation(len(family)),
        TEMPERATURES,
        rng,
        family,
        parents,
        *np.zeros((2, len(family)), np.int64),
    )
    return family


@kernel
def add_votes(space: SearchSpace, family: Array, votes: Array) -> None:
    """Add one for each of the space's edges that the graph has."""
    for child in range(len(family)):
        for edge in range(space.first[child], space.first[child + 1]):
            votes[edge] += _holds(space, family[child], space.slot[edge])


@kernel
def _anneal(
    space: SearchSpace,
    order: Array,
    temperatures: Array,
    rng: np.random.Generator,
    family: Array,
    parents: Array,
    seen: Array,
    stack: Array,
) -> None:
    scores, toggled, visit = space.scores, space.toggled, 0
    for gene in range(len(family)):
        _set_family(space, gene, family[gene], family, parents)
    for temperature in temperatures:
        for child in order:
            # From the weakest candidate up, so that the best has the last word.
            for edge in range(space.first[child + 1] - 1, space.first[child] - 1, -1):
                slot, back, old = space.slot[edge], space.back[edge], family[child]
                adding = not _holds(space, old, slot)
                new = _with_parent(space, child, old, slot) if adding else toggled[old, slot]
                gain = scores[child, new] - scores[child, old]
                parent = space.candidates[child, slot]
                parent_old = parent_new = family[parent]
                if adding and back >= 0 and _holds(space, parent_old, back):
                    parent_new = toggled[parent_old, back]
                    gain += scores[parent, parent_new] - scores[parent, parent_old]
                if not gain > HOPELESS * temperature or rng.random() * (1 + np.exp(-gain / temperature)) >= 1:
                    continue
                _set_family(space, parent, parent_new, family, parents)
                visit += 1
                if adding and _descends(parent, child, parents, seen, visit, stack):
                    _set_family(space, parent, parent_old, family, parents)
                else:
                    _set_family(space, child, new, family, parents)


@inline_kernel
def _holds(space: SearchSpace, family: int, slot: int) -> bool:
    """Sets are numbered by size, so toggling a slot lowers the number exactly when the set holds it."""
    return 0 <= space.toggled[family, slot] < family


@inline_kernel
def _with_parent(space: SearchSpace, child: int, family: int, slot: int) -> int:
    """The best family that has this slot, beside the present parents or in place of one."""
    best = space.toggled[family, slot]
    for place in range(space.members.shape[1]):
        if space.members[family, place] < 0:
            break
        replaced = space.toggled[space.toggled[family, space.members[family, place]], slot]
        if best < 0 or space.scores[child, replaced] > space.scores[child, best]:
            best = replaced
    return best


@inline_kernel
def _set_family(space: SearchSpace, gene: int, chosen: int, family: Array, parents: Array) -> None:
    family[gene] = chosen
    for place in range(parents.shape[1]):
        slot = space.members[chosen, place]
        parents[gene, place] = space.candidates[gene, slot] if slot >= 0 else -1


@inline_kernel
def _descends(gene: int, ancestor: int, parents: Array, seen: Array, visit: int, stack: Array) -> bool:
    stack[0], depth = gene, 1
    while depth > 0:
        depth -= 1
        node = stack[depth]
        for place in range(parents.shape[1]):
            parent = parents[node, place]
            if parent < 0:
                break
            if parent == ancestor:
                return True
            if seen[parent] != visit:
                seen[parent] = visit
                stack[depth] = parent
                depth += 1
    return False
