"""Predict new patients with a saved phenotype model."""

import json
import os
from pathlib import Path

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.phenotype.matching import matched_values
from hpcnet.phenotype.predictor import Predictor
from hpcnet.phenotype.tables import prediction_table
from hpcnet.pipeline.outputs import write_tsv
from hpcnet.pipeline.result import Result, open_run
from hpcnet.study.store import Study, open_study


def predict(
    model: Result | str | os.PathLike[str],
    study: Study | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """Each sample's most probable class, and its probability of each class; also written to `out` if given.

    `model` is what `phenotype` returned, its folder, or the model.json from that folder. `force` lets `out`
    replace a file that does not hold predictions.
    """
    predictor, study = load_predictor(model), open_study(study)
    if out is not None and Path(out).is_file() and not force:
        with Path(out).open("rb") as file:
            start = file.readline(100).replace(b'"', b"")
        if start and (not start.startswith(b"sample\tpredicted\t") or b"\tobserved\tfold\t" in start):
            raise InputError(
                f"{out} exists, and does not hold predictions. Choose another --out, or add --force."
            )
    logits = predictor.model.log_prior + predictor.model.evidence(matched_values(predictor, study))
    table = prediction_table(study.samples, predictor.classes, logits)
    if out is not None:
        Path(out).parent.mkdir(parents=True, exist_ok=True)
        write_tsv(Path(out), table)
    return table


def load_predictor(source: Result | str | os.PathLike[str]) -> Predictor:
    if isinstance(source, Result) or not Path(source).is_file():
        run = open_run(source)
        if run.record["command"] != "phenotype":
            raise InputError(f"{source} is a run of `{run.record['command']}`. Give one of `phenotype`.")
        if isinstance(source, Result):
            return Predictor.from_document(run.document("model"), str(source))
        source = run.folder / "model.json"
    try:
        document = json.loads(Path(source).read_bytes())
    except ValueError:
        document = None
    return Predictor.from_document(document, str(source))
