"""lbfix, with its report on, against yq, kubectl-convert and kustomize on the same streams."""

from pathlib import Path

import make_stream
from measure import Bench, Cost, Job, row, table

ONE, ALL = "lbfix --only ingress-v1", "lbfix"
YQ, CONVERT, KUSTOMIZE = "yq", "kubectl-convert", "kustomize"
MIGRATED = "apiVersion: networking.k8s.io/v1\n"

# kustomize cannot migrate an Ingress, so it gets the lighter job of changing the header.
KUSTOMIZATION = """\
resources: [stream.yaml]
patches:
- target: {kind: Ingress}
  patch: '[{"op": "replace", "path": "/apiVersion", "value": "networking.k8s.io/v1"}]'
"""

# kustomize's time grows with the square of the stream, so it stops at 1,000 resources.
ROUNDS = {
    10: [ALL, ONE, YQ, CONVERT, KUSTOMIZE],
    1_000: [ALL, ONE, YQ, CONVERT, KUSTOMIZE],
    10_000: [ALL, ONE, YQ, CONVERT],
}

SPEED_BARS = [(10_000, ONE, YQ, 8), (10_000, ONE, CONVERT, 10), (10_000, ALL, YQ, 5), (10, ALL, YQ, 4)]
MOST_MEGABYTES = 120
MOST_GROWTH = 12


def compare(bench: Bench, tools: Path) -> None:
    commands = {
        ALL: [bench.lbfix, "--verbose"],
        ONE: [bench.lbfix, "--verbose", "--only", "ingress-v1"],
        YQ: [str(tools / YQ), "--from-file", str(Path(__file__).with_name("ingress.yq")), "-"],
        CONVERT: [str(tools / CONVERT), "--local", "--validate=false", "-f", "-"],
        KUSTOMIZE: [str(tools / KUSTOMIZE), "build", str(bench.folder)],
    }
    bench.save("kustomization.yaml", [KUSTOMIZATION])
    costs: dict[tuple[int, str], Cost] = {}
    table("Peers", "Resources", "Program", "Time", "Peak memory", "Times lbfix's")
    for size, programs in ROUNDS.items():
        count = bench.size(size)
        stream = bench.save("stream.yaml", make_stream.stream(count))
        jobs = [Job(commands[name], stream, MIGRATED, count // 5) for name in programs]
        # Runs of a few milliseconds are noisy, and cheap to repeat.
        measured = bench.measure(jobs, repeat=10 if size == 10 else 1)
        for name, cost in zip(programs, measured):
            costs[size, name] = cost
            row(f"{count:,}", name, *cost.cells(), f"{cost.seconds / measured[0].seconds:.1f}")
    judge(bench, costs, growth(bench))


def growth(bench: Bench) -> float:
    """The two sizes run in turn, as the machine's speed drifts by more than this bar's margin."""
    counts = [bench.size(10_000), bench.size(100_000)]
    command = [bench.lbfix, "--verbose"]
    jobs = [Job(command, bench.save(f"{n}.yaml", make_stream.stream(n)), MIGRATED, n // 5) for n in counts]
    small, large = bench.measure(jobs)
    row(f"{counts[1]:,}", ALL, *large.cells(), "1.0")
    return large.seconds / small.seconds


def judge(bench: Bench, costs: dict[tuple[int, str], Cost], factor: float) -> None:
    def work(size: int, name: str) -> str:
        return f"{bench.size(size):,} resources, `{name}`"

    table("Bars", "Work", "Bar", "Measured", "Verdict")
    for size, name, peer, bar in SPEED_BARS:
        ratio = costs[size, peer].seconds / costs[size, name].seconds
        row(work(size, name), f"{bar} times {peer}'s speed", f"{ratio:.1f}", bench.verdict(ratio >= bar))
    peak = costs[10_000, ALL].megabytes
    row(work(10_000, ALL), f"at most {MOST_MEGABYTES} MB", f"{peak:.0f}", bench.verdict(peak <= MOST_MEGABYTES))
    bar_text = f"at most {MOST_GROWTH} times the time of {bench.size(10_000):,}"
    row(work(100_000, ALL), bar_text, f"{factor:.1f}", bench.verdict(factor <= MOST_GROWTH))
