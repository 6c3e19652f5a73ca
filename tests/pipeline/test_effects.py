import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hpcnet
from hpcnet.cli.main import main
from tests.pipeline.studies import Cross

TARGETS = [f"g{gene}" for gene in range(10, 40)]


@pytest.fixture(scope="module")
def planted():
    """g0 drives TARGETS from a locus that g1 to g4 share; g10 -| g40 -> weight; g11 only correlates."""
    cross = Cross(200, 250)
    cross.position[:5] = [100, 100, 99, 101, 102]
    cross.position[10:41] = cross.rng.integers(200, 400, 31)
    for gene in range(5):
        cross.values[gene] += (1.3 if gene == 0 else 2) * cross.own_genotype(gene)
    cross.values[10:40] += 0.8 * cross.values[0]
    cross.values[40] -= 0.8 * cross.values[10]
    return cross


@pytest.fixture(scope="module")
def run(planted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("effects")
    noise = planted.rng.normal(size=(2, 250))
    traits = {"weight": planted.values[40] + noise[0], "length": planted.values[0] + noise[1]}
    return hpcnet.network(planted.study(folder, traits=traits), trait="weight", seeds=4, out=folder / "run")


def command(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


def test_the_cause_of_a_hotspot_beats_its_neighbours_with_stronger_eqtls(run, planted):
    hotspots = run.hotspots
    assert hotspots["hotspot"].unique().tolist() == [1]
    first = hotspots.iloc[0]
    assert (first["regulator"], first["rank"], first["chrom"]) == ("g0", 1, "3")
    assert first["start"] <= planted.markers["bp"].iloc[100] <= first["end"]
    assert 30 <= first["targets"] <= 33
    assert {"g1", "g2", "g3", "g4"} <= set(hotspots["regulator"])


def test_a_signature_holds_descendants_only_with_their_signs(run):
    signature = run.signature("abc0", threshold=0.5).set_index("target")
    assert set(signature.index) == {*TARGETS, "g40", "weight"}
    assert signature.loc["g40", ["knockout", "direct"]].tolist() == ["up", 0]
    assert signature.loc["g10", "effect"] == pytest.approx(0.73, abs=0.08)
    assert signature.loc["g40", "effect"] == pytest.approx(-0.73 * 0.79, abs=0.1)
    assert set(run.signature("g10", threshold=0.5)["target"]) == {"g40", "weight"}
    assert run.signature("g11", threshold=0.5).empty


def test_the_driver_of_a_list_is_its_regulator(run, tmp_path):
    (tmp_path / "list.txt").write_text("\n".join([*TARGETS[:15], "Abc30", "g150", "unknown"]))
    done = command("drivers", run.folder, "--gene-list", tmp_path / "list.txt")
    table = pd.read_csv(io.StringIO(done.stdout), sep="\t")
    assert table.loc[0, ["driver", "hits", "reach"]].tolist() == ["g0", 16, 30]
    assert table.loc[0, "q"] < 1e-8
    assert "unknown" in done.stderr
    assert (run.drivers([f"g{gene}" for gene in range(5, 200, 9)])["q"] > 0.05).all()


def test_the_drivers_of_a_trait_are_its_causes(run):
    table = run.drivers(trait="Weight")
    assert table.loc[table["path"] > 0.5, "driver"].tolist() == ["g40", "g10", "g0"]
    assert hpcnet.drivers(run.folder, trait="length").loc[0, "driver"] == "g0"


def test_the_signature_command_prints_the_table(run):
    printed = pd.read_csv(io.StringIO(command("signature", run.folder, "g0").stdout), sep="\t")
    assert printed["target"].tolist() == run.signature("g0")["target"].tolist()
    assert np.all(np.diff(run.effects["score"]) <= 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["signature", "nobody"], "no one gene called 'nobody'"),
        (["drivers"], "either"),
        (["drivers", "--trait", "x"], "weight, length"),
    ],
)
def test_bad_questions_are_refused(run, words, message):
    done = command(words[0], run.folder, *words[1:])
    assert done.exit_code == 2
    assert message in done.stderr


def test_scattered_eqtls_make_no_hotspot(tmp_path):
    cross = Cross(400, 150)
    cross.values += 1.2 * cross.genotypes[cross.rng.integers(400, size=400)]
    result = hpcnet.network(cross.study(tmp_path), method="correlation", factors=0)
    assert result.hotspots.empty
    assert list(result.hotspots.columns[:3]) == ["hotspot", "chrom", "start"]


def test_the_known_causes_of_yeast_hotspots(shared, tmp_path):
    folder = shared / "yeast_brem2005"
    tables = {
        name: next(folder.glob(f"{name}.tsv*")) for name in ("genotypes", "expression", "markers", "genes")
    }
    hotspots = hpcnet.network(
        hpcnet.import_study(tmp_path / "yeast.zarr", **tables), method="correlation"
    ).hotspots
    assert hotspots["hotspot"].nunique() <= 60
    first = set(hotspots.loc[hotspots["rank"] <= 3, "regulator_name"])
    assert {"AMN1", "LEU2", "MATALPHA1", "URA3", "GPA1", "HAP1"} <= first
