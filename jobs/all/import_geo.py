"""Make one study of a GEO series whose patients were measured on several arrays, such as GSE10792."""

import argparse
from pathlib import Path

import pandas as pd

import hpcnet
from hpcnet.study.formats.geo import read_geo_samples
from hpcnet.study.tables import read_table


def write_template(files: list[Path], path: Path) -> None:
    """GEO gives each array an accession of its own, and only the descriptions say whose it is."""
    arrays = pd.concat([read_geo_samples(file).assign(file=file.name) for file in files])
    arrays.insert(1, "patient", "")
    arrays.insert(2, "subtype", "")
    arrays.to_csv(path, sep="\t", index=False)


def by_patient(file: Path, patients: pd.Series) -> pd.DataFrame:
    values = pd.read_csv(file, sep="\t", comment="!", index_col=0, low_memory=False)
    values = values.loc[~values.index.astype(str).str.startswith("AFFX"), values.columns.isin(patients.index)]
    values = values.rename(columns=patients)
    if values.empty or values.columns.has_duplicates:
        raise hpcnet.InputError(f"{file} must have values, and one array for each patient that it measured.")
    return values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--expression", type=Path, required=True, help="a series matrix")
    parser.add_argument("--genotypes", type=Path, nargs="+", required=True, help="series matrices of calls")
    parser.add_argument("--patients", type=Path, required=True, help="written as a template if absent")
    given = parser.parse_args()
    try:
        if not given.patients.exists():
            write_template([given.expression, *given.genotypes], given.patients)
            print(f"Fill in the columns patient and subtype of {given.patients}, and run this again.")
            return
        arrays = read_table(given.patients, {"geo_accession": ()}, {"patient": (), "subtype": ()})
        arrays = arrays[arrays["patient"] != ""].set_index("geo_accession")
        subtypes = arrays.loc[arrays["subtype"] != "", ["patient", "subtype"]].drop_duplicates()
        if subtypes.empty or subtypes["patient"].duplicated().any():
            raise hpcnet.InputError(f"{given.patients} must give each patient one subtype.")
        study = hpcnet.import_study(
            given.study,
            expression=by_patient(given.expression, arrays["patient"]),
            genotypes=pd.concat([by_patient(file, arrays["patient"]) for file in given.genotypes]),
            traits=subtypes.set_index("patient"),
            cross="population",
        )
        print(study)
    except (hpcnet.InputError, OSError) as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
