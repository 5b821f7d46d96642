#!/bin/bash
# One simulation on four machines: sbatch examples/slurm.sh FILE [FLAG...]
#SBATCH --job-name=weft
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=0
#SBATCH --time=1:00:00
set -euo pipefail

# Every machine must see the same weft, with libweft-mpi.so beside it.
weft=${WEFT:-$(command -v weft || echo build/bin/weft)}
threads=$SLURM_CPUS_PER_TASK

# Open MPI takes the machines from Slurm, and gives each rank a core for each of its threads.
mpirun --map-by "ppr:1:node:PE=$threads" \
  "$weft" run "$@" --threads "$threads" -o "results-$SLURM_JOB_ID"
