# hpcnet in the image of hpcnet.def. For several nodes use --array: the image's MPI is not the site's.
partition: compute
cores: 32
time: 8:00:00
modules:
  - apptainer
python: apptainer exec --bind /scratch $HOME/hpcnet.sif python
