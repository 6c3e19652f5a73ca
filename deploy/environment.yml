# From the root of a checkout:  conda env create --file deploy/environment.yml
# conda supplies Python; pip, which runs in this folder, adds hpcnet and the tested versions of its libraries.
name: hpcnet
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - ..[mpich]
