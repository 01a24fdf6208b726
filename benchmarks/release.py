"""This checkout's fits against another's, in turns, on the work of ``peers`` and ``everyday``.

    python -m benchmarks.release --release CHECKOUT [--data FOLDER] [--only linear wide ...]

Each version fits in a process of its own, and only one of the two works at a time. A ratio is the
other version's time over this one's, so a ratio below one is a loss.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from pathlib import Path

from benchmarks import everyday, harness, workloads
from benchmarks.harness import Table, in_turns, power_of_ten
from benchmarks.workloads import Group, Work

GROUPS = workloads.GROUPS | {"everyday": Group("Everyday fits", everyday.works)}
# A message is the next job, or None to fit the last one. The answer is the gap, or "refused".
WORKER = """
import pickle, sys, warnings, svmqp
warnings.simplefilter("ignore", svmqp.UncertifiedWarning)
while sys.stdin.buffer.peek(1):
    job, answer = pickle.load(sys.stdin.buffer), "ready"
    if job:
        name, settings, X, y = job
        model = getattr(svmqp, name)(**settings)
        if hasattr(model, "cache_size"):
            model.cache_size = float(sys.argv[1])
    else:
        try:
            answer = model.fit(X, y).certificate_.relative_gap
        except svmqp.InputError:
            answer = "refused"
    print(answer, flush=True)
"""


class Version:
    """A process that fits with the svmqp of one checkout."""

    def __init__(self, checkout: Path) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", WORKER, str(workloads.CACHE_SIZE)],
            env=os.environ | {"PYTHONPATH": str(checkout.resolve())},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def ask(self, job: tuple | None = None) -> str:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(pickle.dumps(job))
        self.process.stdin.flush()
        answer = self.process.stdout.readline().decode().strip()
        if not answer:
            raise RuntimeError(f"A version ended with the code {self.process.wait()}.")
        return answer


def fitted(versions: dict[str, Version], work: Work, enough: float) -> list[harness.Timing]:
    job = work.model, work.settings, *work.make()
    for version in versions.values():
        version.ask(job)
    return list(in_turns({name: each.ask for name, each in versions.items()}, enough).values())


def main() -> None:
    flags = harness.Flags(__doc__, GROUPS)
    flags.add_argument("--release", type=Path, required=True, help="a checkout of svmqp")
    options = flags.options()
    versions = {"this": Version(Path(__file__).parents[1]), "other": Version(options.release)}
    for work in workloads.warm_ups():
        fitted(versions, work, enough=0)
    for name in options.only:
        are_small = name == "everyday"
        heads = ["data", "s", "gap", "release s", "its gap", "ratio"]
        with Table(GROUPS[name].title, heads) as table:
            for work in GROUPS[name].works(options.data):
                if not options.wants(work.name):
                    continue
                ours, theirs = fitted(versions, work, everyday.ENOUGH if are_small else 1.0)
                if "refused" in (ours.result, theirs.result):
                    continue
                gap, their_gap = (power_of_ten(float(each.result)) for each in (ours, theirs))
                ratio = theirs.over(ours)
                shown = not are_small or ratio.value < 0.5  # Of the hundreds, only bad losses.
                table.row(work.name, ours, gap, theirs, their_gap, ratio, shown=shown)
    for version in versions.values():
        version.process.communicate()


if __name__ == "__main__":
    main()
