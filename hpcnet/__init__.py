"""Causal gene networks from genotypes and gene expression."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that the command line starts without NumPy.
_EXPORTS = {
    "InputError": "errors",
    "PhenotypeClassifier": "phenotype.estimator",
    "demo": "pipeline.demo",
    "drivers": "pipeline.drivers",
    "evaluate": "pipeline.evaluate",
    "export": "pipeline.report",
    "import_study": "pipeline.importing",
    "network": "pipeline.network",
    "open_run": "pipeline.result",
    "open_study": "study.store",
    "phenotype": "pipeline.phenotype",
    "predict": "pipeline.predict",
    "report": "pipeline.report",
    "scan": "pipeline.scan",
    "sem": "pipeline.sem",
    "signature": "pipeline.signature",
    "simulate": "pipeline.simulate",
    "slurm_cluster": "cluster.elastic",
    "status": "pipeline.status",
}
_ALSO_SUBPACKAGES = ("phenotype", "report", "sem", "simulate")
__all__ = list(_EXPORTS)


def _export(name: str) -> Any:
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


class _CallablePackage(ModuleType):
    """A subpackage that stands in for the public function of the same name."""

    @property
    def __wrapped__(self) -> Any:
        return _export(self.__name__.rpartition(".")[2])

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name__,)


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name in _ALSO_SUBPACKAGES:
            return import_module(f"{__name__}.{name}")
        if name in _EXPORTS:
            return _export(name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing a subpackage binds it here, whichever of its modules was asked for.
        if name in _ALSO_SUBPACKAGES and isinstance(value, ModuleType):
            value.__class__ = _CallablePackage
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *_EXPORTS})


sys.modules[__name__].__class__ = _Package
