#!/usr/bin/env bash
# Train under Slurm, on one node or several. The arguments are those of `gym-core train`:
#
#   sbatch --gpus-per-node=8 examples/train.sbatch rlve_8gpu
#   sbatch --gpus-per-node=8 --nodes=4 examples/train.sbatch rlve_multinode
#
# Submit it from a shared folder, with gym-core's environment active. When the job is preempted or
# nears its time limit, the run saves, and the job is queued again and goes on. See docs/verl.md.
#SBATCH --job-name=gym-core
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=USR1@600
set -u

command=(gym-core train "$@")
if ((SLURM_JOB_NUM_NODES > 1)); then
    first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
    host=$(sinfo --noheader --nodes="$first" --format=%o | head -n 1)
    RAY_AUTH_TOKEN=$(python -c "import secrets; print(secrets.token_hex(32))")
    export RAY_AUTH_TOKEN
    command=(
        python -m gym_core_verl.cluster "$host:$((20000 + SLURM_JOB_ID % 10000))" "${command[@]}"
        --set trainer.address=auto --set trainer.nodes="$SLURM_JOB_NUM_NODES"
        --set trainer.gpus="${SLURM_GPUS_ON_NODE:-0}"
    )
fi

trap : TERM USR1 # the shell must outlast the save
srun --cpus-per-task="$SLURM_CPUS_ON_NODE" --kill-on-bad-exit=0 --wait=0 "${command[@]}"
status=$?

# 138 and 143 are SIGUSR1 and SIGTERM. A job that was cancelled is no longer RUNNING.
state=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%T)
if ((status == 138 || status == 143)) && [[ $state == RUNNING || $state == SIGNALING ]]; then
    scontrol requeue "$SLURM_JOB_ID" && sleep 60 # Slurm ends this; an exit could count as a failure
fi
exit "$status"
