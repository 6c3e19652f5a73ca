"""Batch scripts. Whatever a user typed is quoted, and never reaches an #SBATCH line."""

import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from hpcnet.cluster import job_array
from hpcnet.cluster.cores import ONE_THREAD
from hpcnet.cluster.profile import Profile

INTERFACE_VARIABLE = "HPCNET_INTERFACE"

_REQUEUE = """\
# Work is saved as it is done. Near the time limit the job goes back in the queue, and then resumes.
started=$(date +%s)
saved_nothing() {{
  [ -z "$(find {checkpoints} -name '*.ckpt' -newermt "@$started" -print -quit)" ]
}}
requeue() {{
  if [ "${{SLURM_RESTART_COUNT:-0}}" != 0 ] && saved_nothing; then
    echo "The time limit is near, and nothing new is saved. If the job ends here, give it more --time." >&2
    while saved_nothing; do
      kill -0 $run 2>/dev/null || return 0
      sleep 1
    done
  fi
  echo "The time limit is near: requeueing." >&2
  scontrol requeue "{job}" || true
}}
trap requeue USR1

{command} &
run=$!
# A signal ends `wait` early, so wait until the command itself has ended.
while kill -0 $run 2>/dev/null; do wait $run || true; done
wait $run
"""


@dataclass(frozen=True)
class Job:
    """An hpcnet command as a SLURM job, or as one step of a job array."""

    arguments: list[str]
    profile: Profile
    checkpoints: Path | None = None  # if the command keeps any, it can be requeued
    step: str = "whole"  # or prepare, part, reduce
    parts: int = 1

    @property
    def name(self) -> str:
        return f"hpcnet-{self.arguments[0]}" + ("" if self.step == "whole" else f"-{self.step}")

    def log(self, job_id: str | None = None) -> str:
        """The name of the log, or with no ID the pattern from which SLURM makes it."""
        job_id = job_id or ("%A_%a" if self.step == "part" else "%j")
        return f"{self.name}-{job_id}.log"

    def script(self) -> str:
        is_array = self.step == "part"
        options = [f"--output={self.log()}", "--open-mode=append"]
        if is_array:
            options.append(f"--array=1-{self.parts}")
        if self.checkpoints:
            warning = min(120, max(10, (self.profile.time or 600) // 10))
            options += ["--requeue", f"--signal=B:USR1@{warning}"]
        lines = [preamble(self.name, self.profile, options), f"cd {shlex.quote(str(Path.cwd()))}"]
        if self.step != "whole":
            step = f'"$SLURM_ARRAY_TASK_ID/{self.parts}"' if is_array else self.step
            lines.append(f"export {job_array.VARIABLE}={step}")
        command = f"{python(self.profile)} -m hpcnet {shlex.join(self.arguments)}"
        if self.profile.nodes > 1:
            launcher = (
                f"srun --mpi={self.profile.mpi} --kill-on-bad-exit=1 --cpus-per-task={self.profile.cores}"
            )
            command = f"{launcher} \\\n  {command}"
        if self.checkpoints:
            job = "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID" if is_array else "$SLURM_JOB_ID"
            command = _REQUEUE.format(
                checkpoints=shlex.quote(str(self.checkpoints)), job=job, command=command
            )
        return "\n".join([*lines, "", command.rstrip("\n"), ""])


def python(profile: Profile) -> str:
    return profile.python or shlex.quote(sys.executable)


def preamble(name: str, profile: Profile, options: list[str]) -> str:
    """The start of every script: the request to SLURM, and the site's set-up."""
    request = {
        "job-name": name,
        "partition": profile.partition,
        "account": profile.account,
        "qos": profile.qos,
        "constraint": profile.constraint,
        "nodes": profile.nodes,
        "ntasks-per-node": 1,
        "cpus-per-task": profile.cores,
        "mem": None if profile.memory is None else _size(profile.memory),
        "time": None if profile.time is None else _clock(profile.time),
    }
    options = [f"--{key}={value}" for key, value in request.items() if value is not None] + options
    # `module` is a shell function, which many sites define in login shells only.
    lines = ["#!/bin/bash -l" if profile.modules else "#!/bin/bash"]
    lines += [f"#SBATCH {option}" for option in [*options, *profile.sbatch]]
    lines += ["", "set -e", *(f"module load {shlex.join(module.split())}" for module in profile.modules)]
    lines += profile.setup
    if profile.scratch:
        lines += [f"export TMPDIR={_quote_but_variables(profile.scratch)}", 'mkdir -p "$TMPDIR"']
    if profile.interface:
        lines.append(f"export {INTERFACE_VARIABLE}={shlex.quote(profile.interface)}")
    lines.append("export " + " ".join(f"{name}={value}" for name, value in ONE_THREAD.items()))
    return "\n".join(lines)


def _quote_but_variables(text: str) -> str:
    """Quote a path such as /scratch/$USER, whose variables are meant for the compute node."""
    pieces = re.split(r"(\$\w+|\$\{\w+\})", text)
    return "".join(f'"{piece}"' if i % 2 else shlex.quote(piece) for i, piece in enumerate(pieces) if piece)


def _size(megabytes: int) -> str:
    return f"{megabytes}M" if megabytes % 1024 else f"{megabytes // 1024}G"


def _clock(seconds: int) -> str:
    days = f"{seconds // 86400}-" if seconds >= 86400 else ""
    return f"{days}{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
