#!/bin/sh
# The Brem yeast cross, from its tables to a consensus network by each Bayesian method.
set -eu

if [ $# -lt 2 ]; then
    echo "Usage: $0 DATA OUT [options of hpcnet network]" >&2
    exit 2
fi
data=$1
out=$2
shift 2

hpcnet import "$out/yeast.zarr" --cross haploid \
    --genotypes "$data/genotypes.tsv.gz" --expression "$data/expression.tsv.gz" \
    --markers "$data/markers.tsv" --genes "$data/genes.tsv"

for method in ${METHODS:-zhu joint}; do
    hpcnet network "$out/yeast.zarr" --out "$out/$method" --method "$method" "$@"
done
