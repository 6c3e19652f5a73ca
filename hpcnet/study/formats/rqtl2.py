"""R/qtl2 crosses: a yaml or json control file that names the other files, or a zip of them all."""

import json
import logging
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import yaml

from hpcnet.errors import InputError
from hpcnet.study.annotation import annotate
from hpcnet.study.cells import MISSING_WORDS
from hpcnet.study.coding import RQTL_ORDER, Coding, apply_coding
from hpcnet.study.formats.cross import Cross, directions, sexes
from hpcnet.study.formats.plain import read_cells
from hpcnet.study.joining import check_ids
from hpcnet.study.matrix import Matrix, Reading, in_memory
from hpcnet.study.sample_tables import indexed, transposed
from hpcnet.study.store import MISSING
from hpcnet.study.tables import frame_of
from hpcnet.study.text import File, TextTable, examples, existing_file, first_bytes, open_table, read_lines
from hpcnet.study.variables import typed

log = logging.getLogger("hpcnet")

DESIGNS = {
    "f2": "f2",
    "bc": "backcross",
    "haploid": "haploid",
    "dh": "haploid",
    "riself": "riself",
    "risib": "risib",
}
CONTROL_SUFFIXES = (".yaml", ".yml", ".json")


def control_file(file: File) -> File | None:
    """The control file that this is or holds, if any."""
    start = first_bytes(file, 2**14)
    if not start.startswith(b"PK"):
        return file if b"crosstype" in start or file.name.lower().endswith(CONTROL_SUFFIXES) else None
    try:
        archive = zipfile.ZipFile(str(file))
    except zipfile.BadZipFile as error:
        raise InputError(f"{file} is a damaged zip file ({error}). Copy it again.") from None
    names = [
        name for name in archive.namelist() if name.endswith(CONTROL_SUFFIXES) and "__MACOSX" not in name
    ]
    if len(names) > 1:
        raise InputError(f"{file} holds several control files ({examples(names)}). Unpack it and give one.")
    return zipfile.Path(archive, names[0]) if names else None


class Control:
    """The settings of a control file, all as text, and the tables that they name."""

    def __init__(self, file: File) -> None:
        self.file = file
        text = "\n".join(line for _, line in read_lines(file))
        try:
            # YAML's own types would turn the genotype code N into False, and 01 into 1.
            document = json.dumps(json.loads(text)) if text.lstrip().startswith("{") else text
            self.settings: dict[str, Any] = yaml.load(document, yaml.BaseLoader)
        except (ValueError, yaml.YAMLError) as error:
            raise InputError(
                f"{file} is not valid yaml or json ({' '.join(str(error).split())}). Correct it."
            ) from None
        for key in ("crosstype", "geno"):
            if not isinstance(self.settings, dict) or not self.settings.get(key):
                raise InputError(f"{file} has no {key!r}. An R/qtl2 control file needs it.")

    def listed(self, key: str) -> list[str]:
        value = self.settings.get(key) or []
        return [str(item) for item in value] if isinstance(value, list) else [str(value)]

    def mapping(self, key: str) -> dict[str, str]:
        value = self.settings.get(key) or {}
        return (
            {code: str(item) for code, item in value.items()}
            if isinstance(value, dict)
            else {"file": str(value)}
        )

    def is_transposed(self, key: str) -> bool:
        return str(self.settings.get(f"{key}_transposed")).lower() in ("true", "yes")

    def open(self, name: str) -> TextTable:
        file = existing_file(cast(Path, self.file.parent) / name)  # a folder inside a zip joins alike
        comment = tuple(self.listed("comment.char"))
        return open_table(file, (line for line in read_lines(file) if not line[1].startswith(comment)))

    def samples(self, names: Sequence[str], is_transposed: bool = False) -> pd.DataFrame | None:
        """Text tables of samples, side by side."""
        frames = [frame_of(self.open(name)) for name in names]
        tables = [indexed(transposed(frame) if is_transposed else frame, 0) for frame in frames]
        if not tables:
            return None
        table = pd.concat(tables, axis=1).fillna("") if len(tables) > 1 else tables[0]
        table.attrs["name"] = frames[0].attrs["name"]
        check_ids(table.columns, "column", table.attrs["name"])
        return table


def read_rqtl2(file: File, reading: Reading, missing: Sequence[str]) -> Cross:
    control = Control(file)
    crosstype = control.listed("crosstype")[0]
    if crosstype not in DESIGNS:
        raise InputError(
            f"{file}: hpcnet does not model the crosstype {crosstype!r}, only {', '.join(DESIGNS)}."
        )
    missing = [*missing, *control.listed("na.strings")]
    coding = _coding(control)
    genotypes = _genotypes(control, coding, reading, missing)
    for key, unit in (("gmap", "cm"), ("pmap", "mb")):
        if frames := [frame_of(control.open(name)) for name in control.listed(key)]:
            table = pd.concat(frames).rename(columns={"pos": unit})
            table.attrs = frames[0].attrs
            genotypes = annotate(genotypes, table, genotypes=True)
    if genotypes.labels is not None and (x_name := control.listed("x_chr")):
        genotypes = replace(genotypes, labels=genotypes.labels.replace({"chrom": {x_name[0]: "X"}}))
    described = control.samples(control.listed("covar"), control.is_transposed("covar"))
    sex = sexes(_coded_column(control, "sex", described), str(file))
    direction = directions(_coded_column(control, "cross_info", described), str(file))
    genotypes = replace(
        genotypes,
        sample_info=pd.DataFrame({"sex": sex, "cross_direction": direction}),
        traits=None if described is None else typed(described, missing, strict=False),
    )
    covariates = sex.to_frame("sex") if sex.nunique() > 1 else None
    phenotypes = control.samples(control.listed("pheno"), control.is_transposed("pheno"))
    typed_phenotypes = None if phenotypes is None else typed(phenotypes, missing)
    return Cross(genotypes, typed_phenotypes, DESIGNS[crosstype], coding, covariates)


def _coding(control: Control) -> Coding:
    numbers = {str(number): call for number, call in enumerate(RQTL_ORDER, 1)}
    codes = control.mapping("genotypes") or {"A": "1", "H": "2", "B": "3", "D": "4", "C": "5"}
    if not set(codes.values()) <= set(numbers):
        raise InputError(f"{control.file}: `genotypes` must give each code a number from 1 to 5. Correct it.")
    other, counted = [*control.listed("alleles"), "A", "B"][:2]
    return Coding({code: numbers[number] for code, number in codes.items()}, (other, counted))


def _genotypes(control: Control, coding: Coding, reading: Reading, missing: Sequence[str]) -> Matrix:
    """As in R/qtl2, codes that the control file does not list are missing."""
    parts = []
    for name in control.listed("geno"):
        cells, _ = read_cells(control.open(name), reading, 1)
        cells = cells if control.is_transposed("geno") else cells.transposed()
        check_ids(cells.samples, "sample", cells.name)
        words = {
            word for word in cells.words or () if word not in missing and word.lower() not in MISSING_WORDS
        }
        if not words & set(coding.calls):
            raise InputError(
                f"{cells.name} has none of the genotypes {coding} of {control.file}. Correct them."
            )
        if unknown := sorted(words - set(coding.calls)):
            log.warning(
                "%s: the control file does not list %s, so it is missing.", cells.name, examples(unknown)
            )
        parts.append(apply_coding(cells, coding))
    if len(parts) == 1:
        return parts[0]
    samples = parts[0].samples.append([part.samples for part in parts[1:]]).unique()
    blocks = []
    for part in parts:
        blocks.append(np.full((len(part.ids), len(samples)), MISSING, np.int8))
        blocks[-1][:, samples.get_indexer(part.samples)] = part.read(np.arange(len(part.ids)))
    labels = pd.concat([part.labels for part in parts])
    return replace(in_memory(parts[0].name, labels.index, samples, np.concatenate(blocks)), labels=labels)


def _coded_column(control: Control, key: str, covariates: pd.DataFrame | None) -> pd.Series:
    """Sex or cross direction: a column of the covariates or a file of its own, translated by the control."""
    codes = control.mapping(key)
    table = control.samples([codes["file"]]) if "file" in codes else covariates
    if not codes:
        return pd.Series(index=pd.Index([], dtype=str), dtype=str)
    column = codes.get("covar") or ("" if table is None or table.empty else table.columns[0])
    if table is None or column not in table:
        raise InputError(
            f"{control.file}: `{key}` names the column {column!r}, which is not there. Correct it."
        )
    return table[column].map(lambda cell: codes.get(cell, cell))
