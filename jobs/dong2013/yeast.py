"""The paper's network of 35 yeast genes, from a study of the BY x RM cross whose genes have names."""

import argparse
from pathlib import Path

import hpcnet
from hpcnet.study.store import Study

GENES = """SEO1 NUP60 RCY1 IRC18 TPK3 PHD1 JLP1 SNF7 PCD1 RPL19A SEN1 OST6 BUB2 BUL1 PHA2 ORC5 FYV6 SLM2
HAL9 RDL1 POC4 ASA1 ECM13 TYR1 RNQ1 SFA1 PRM7 SAN1 HIM1 YEL073C SAP1 SNZ3 MST27 YHR054C DAL7"""
# YEASTRACT's three edges among them. The paper found the first two.
KNOWN = [("HAL9", "HIM1"), ("PHD1", "YEL073C"), ("PHD1", "FYV6")]


def gene_ids(study: Study) -> dict[str, str]:
    by_name = {name: gene for gene, name in study.genes["name"].items()}
    return {name: by_name.get(name, name) for name in GENES.split()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    study = hpcnet.open_study(arguments.study)
    ids = gene_ids(study)
    for method in ("lrbi", "likelihood"):
        fit = hpcnet.sem(study, method=method, only_genes=list(ids.values()), out=arguments.out / method)
        found, scored = (table.set_index(["source", "target"]) for table in (fit.consensus, fit.edges))
        positive, mutual = (found["weight"] > 0).sum(), (fit.loops["length"] == 2).sum()
        print(f"{method}: {len(found)} edges, {positive} of them positive; {mutual} reciprocal pairs")
        for source, target in KNOWN:
            edge, detail = (ids[source], ids[target]), ""
            if edge in scored.index:
                weight, se, rank = *scored.loc[edge, ["weight", "se"]], scored.index.get_loc(edge) + 1
                detail = f" (weight {weight:.3f}, standard error {se:.3f}, rank {rank})"
            print(f"  {source} -> {target}: {'found' if edge in found.index else 'not found'}{detail}")


if __name__ == "__main__":
    main()
