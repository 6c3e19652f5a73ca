"""Type names for the arrays that kernels and tasks pass around."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
