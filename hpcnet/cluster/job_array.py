"""A run cut into jobs that share only a file system: prepare, the parts of the ensemble, reduce."""

import os
import re
from dataclasses import dataclass

from hpcnet.errors import InputError

VARIABLE = "HPCNET_ARRAY_STEP"


class StepDone(SystemExit):
    """This job has done its share, and the process ends with status 0."""


@dataclass(frozen=True)
class Step:
    name: str = "whole"  # or prepare, part, reduce
    part: int = 0
    parts: int = 1

    def share(self, items: int) -> range:
        """The items of the ensemble that this job sees to."""
        if self.name == "prepare":
            return range(0)
        return range(items * self.part // self.parts, items * (self.part + 1) // self.parts)


def current_step() -> Step:
    value = os.environ.get(VARIABLE, "whole")
    if value in ("whole", "prepare", "reduce"):
        return Step(value)
    part = re.fullmatch(r"(\d+)/(\d+)", value)
    if not part or not 1 <= int(part[1]) <= int(part[2]):
        raise InputError(f"{VARIABLE} is {value!r}. Use prepare, reduce, or a part from 1 such as 3/8.")
    return Step("part", int(part[1]) - 1, int(part[2]))
