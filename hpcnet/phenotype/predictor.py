"""A model with the names of its classes and variables, as it is saved."""

import json
import zlib
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from hpcnet.errors import InputError
from hpcnet.phenotype.model import Model
from hpcnet.phenotype.network import Network
from hpcnet.phenotype.scaling import Scaling

FORMAT = 1
_WHOLE_NUMBERS = ("parents", "arity", "first_row")


@dataclass(frozen=True)
class Levels:
    """How the training study's expression was brought to the model's scale."""

    logged: bool
    offset: float
    # For raw counts: the typical log count of some well-expressed genes, which gives a new sample its depth.
    depth_reference: dict[str, float]


@dataclass(frozen=True)
class Predictor:
    """`variables` has a row a node from 1 on: variable, kind, its alleles, and its `median` and `sd`."""

    trait: str
    classes: list[str]
    variables: pd.DataFrame
    levels: Levels
    model: Model

    def to_document(self) -> dict[str, Any]:
        def lists(arrays: dict[str, Any]) -> dict[str, Any]:
            return {
                name: np.where(np.isnan(array), np.array(None), array).tolist()
                for name, array in arrays.items()
            }

        content = {
            "trait": self.trait,
            "classes": self.classes,
            "variables": self.variables.to_dict("list"),
            "levels": asdict(self.levels),
            "weight": self.model.weight,
            "scaling": lists(asdict(self.model.scaling)),
            "network": lists(self.model.network._asdict()),
        }
        return {"hpcnet_model_format": FORMAT, "checksum": _checksum(content), "model": content}

    @classmethod
    def from_document(cls, document: Any, name: str) -> Predictor:
        if not isinstance(document, dict) or not isinstance(document.get("hpcnet_model_format"), int):
            raise InputError(f"{name} is not a model. Give the --out folder of `hpcnet phenotype`.")
        if document["hpcnet_model_format"] > FORMAT:
            raise InputError(
                f"{name} has format {document['hpcnet_model_format']}, and this hpcnet reads up to format "
                f"{FORMAT}. Upgrade hpcnet."
            )
        content = document.get("model", {})
        if document.get("checksum") != _checksum(content):
            raise InputError(f"{name} is damaged or was edited. Run `hpcnet phenotype` again to write it.")
        arrays: dict[str, Any] = {
            field: np.array(values, np.int64 if field in _WHOLE_NUMBERS else float)
            for field, values in content["network"].items()
        }
        width = arrays["parents"].shape[1] + 1  # JSON does not keep the shape of an empty array
        network = Network(**arrays)._replace(
            splitting=int(arrays["splitting"]),
            coefficients=arrays["coefficients"].reshape(-1, width),
            covariance=arrays["covariance"].reshape(-1, width, width),
        )
        scaling = Scaling(**{field: np.array(values, float) for field, values in content["scaling"].items()})
        model = Model(np.arange(len(scaling.centre)), scaling, network, content["weight"])
        variables = pd.DataFrame(content["variables"]).astype({"variable": str, "kind": str})
        return cls(content["trait"], content["classes"], variables, Levels(**content["levels"]), model)


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())
