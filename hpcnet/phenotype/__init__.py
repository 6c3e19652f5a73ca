"""The phenotype-centric network, from the screen to validated predictions."""
