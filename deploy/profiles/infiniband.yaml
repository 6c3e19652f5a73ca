# A site with environment modules, its own MPI, a fast network and a disk in each node.
partition: parallel
account: my-lab
qos: normal
cores: 64
time: 12:00:00
modules:
  - gcc/13
  - openmpi/5
mpi: pmix # one of `srun --mpi=list`
interface: ib0 # one of `ip address` on a compute node
scratch: /local/$USER/$SLURM_JOB_ID
sbatch:
  - --mail-type=FAIL
