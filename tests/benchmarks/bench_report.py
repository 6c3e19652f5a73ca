"""Writing a run's page, which every run pays for, and opening it. The tables are random and of full size."""

import shutil

from tests.benchmarks.harness import Measure, Row, benchmark, measure


def _study(folder, genes, markers):
    import numpy as np
    import pandas as pd

    import hpcnet

    rng, samples = np.random.default_rng(0), [f"s{number}" for number in range(20)]

    def placed(prefix, count):
        rows = np.arange(count)
        position = 1e6 + (rows % (count // 20)) * (2e9 // count)
        return pd.DataFrame(
            {"chrom": rows // (count // 20) + 1, "bp": position}, prefix + pd.Index(rows).astype(str)
        )

    variants, loci = placed("rs", markers), placed("ENSG", genes)
    return hpcnet.import_study(
        folder / f"{genes}.zarr",
        genotypes=pd.DataFrame(rng.integers(0, 3, (markers, 20), np.int8), variants.index, samples),
        expression=pd.DataFrame(rng.normal(size=(genes, 20)), loci.index, samples),
        markers=variants,
        genes=loci.assign(start=loci["bp"], end=loci["bp"] + 999, name="N" + loci.index).drop(columns="bp"),
        cross="population",
    )


def _network_tables(study):
    """Thirty scored edges a gene, of which two are in the consensus, and five peaks a gene."""
    import numpy as np
    import pandas as pd

    rng, genes = np.random.default_rng(0), study.genes.index
    size = 30 * len(genes)
    ends = (len(genes) * rng.random((2, size)) ** [[3], [1]]).astype(int)
    edges = pd.DataFrame({"source": genes[ends[0]], "target": genes[ends[1]]})
    edges["score"] = np.sort(rng.random(size) ** 10)[::-1]
    edges[["weight", "correlation", "curved", "reverse"]] = rng.uniform(-1, 1, (size, 4))
    lod = np.sort(3 + rng.exponential(4, 5 * len(genes)))[::-1]
    peaks = study.markers.sample(len(lod), replace=True, random_state=0).reset_index()
    peaks = peaks.assign(gene=rng.choice(genes, len(lod)), lod=lod, cis=False, q=10 ** (3 - lod))
    nodes = pd.DataFrame({"node": genes, "kind": "gene"})
    return {"nodes": nodes, "edges": edges, "consensus": edges[edges["score"] >= 0.5], "eqtl": peaks}


def _phenotype_tables(study):
    import numpy as np

    from hpcnet.phenotype.tables import catalogue

    screen = catalogue(study, None)
    lbf = np.random.default_rng(0).chisquare(1, len(screen)) - 2
    screen = screen.assign(shift_lbf=lbf, signature=lbf > 14)
    return {
        "screen": screen,
        "signature": screen[screen["signature"]].assign(role="child", auc_alone=1, fold_share=1),
    }


def _finished(study, out, command, method, tables):
    from hpcnet.pipeline.result import Result
    from hpcnet.pipeline.run import start_run

    settings = {"method": method, "seeds": 16, "threshold": 0.5, "max_parents": 3}
    with start_run(command, study, {"out": out, "workers": 1}, settings) as run:
        run.note(samples=20, genes=len(study.genes), transform="none", genetics="all")
        for name, table in tables.items():
            run.write(name, table)
        if command == "phenotype":
            unmeasured = dict.fromkeys(
                ["accuracy", "fitted_accuracy", "fitted_balanced_accuracy", "fitted_auc"]
            )
            sizes = {"classes": ["a", "b"], "class_sizes": [10, 10], "folds": 0, "selected": 30}
            run.write("validation", {"trait": "class", **sizes, **unmeasured})
        result = run.finish(Result)
    if result.record["notices"]:
        raise RuntimeError(result.record["notices"])
    return result


def _opening(page):
    """Seconds until every plot is drawn: those that the page's thread worked, and those of the clock."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        session = tab.context.new_cdp_session(tab)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        tab.goto(page.as_uri(), timeout=0)
        tab.wait_for_selector("body[data-ready]", timeout=300_000)
        metrics = {one["name"]: one["value"] for one in session.send("Performance.getMetrics")["metrics"]}
        return Measure(metrics["TaskDuration"], tab.evaluate("performance.now()") / 1000)


@benchmark("report")
def report(folder):
    import hpcnet

    usual, large = _study(folder, 6000, 3000), _study(folder, 20_000, 500_000)
    runs = {
        "network of 6,000 genes": (usual, "network", "joint", _network_tables, 0.2),
        "network of 20,000 genes, 500,000 markers": (large, "network", "joint", _network_tables, None),
        "screen of 20,000 genes, 500,000 markers": (large, "phenotype", "tuned", _phenotype_tables, None),
    }
    for number, (work, (study, command, method, tables, limit)) in enumerate(runs.items()):
        result = _finished(study, folder / f"run{number}", command, method, tables(study))
        writing = measure(lambda result=result: hpcnet.report(result), repeat=3)
        size = f"{writing.value.stat().st_size / 1e6:.1f} MB"
        yield Row(f"write the page: {work}", writing, max_seconds=limit, note=size)
        if shutil.which("chromium"):
            yield Row(f"open the page in Chromium: {work}", _opening(writing.value))
