"""The methods of `network`, and their defaults."""

from collections.abc import Callable
from dataclasses import dataclass

from hpcnet.bayesnet.correlation import correlation_edges
from hpcnet.bayesnet.joint.model import joint_edges
from hpcnet.bayesnet.scored import Problem, ScoredEdges
from hpcnet.bayesnet.zhu.ensemble import zhu_edges
from hpcnet.bayesnet.zhu.families import MAX_PARENTS
from hpcnet.cluster.engine import Engine


@dataclass(frozen=True)
class Method:
    score: Callable[[Problem, Engine], ScoredEdges]
    seeds: int | None = None  # the default; None for a method that draws nothing
    threshold: float | None = None  # the default cut, or else `fdr`
    fdr: float | None = None
    probabilities: bool = False  # scores are probabilities, so that --fdr can cut them
    directed: bool = True  # if not, each edge has a q for --fdr, and loops stay
    robust: bool = False  # --transform auto calms wild samples, and ends in normal scores
    most_parents: int | None = None


METHODS = {
    "joint": Method(joint_edges, seeds=16, threshold=0.5, probabilities=True, robust=True),
    "zhu": Method(zhu_edges, seeds=1000, threshold=0.3, most_parents=MAX_PARENTS),
    "correlation": Method(correlation_edges, fdr=0.05, directed=False),
}
DEFAULT_METHOD = "joint"
