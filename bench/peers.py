"""lbfix against yq, kubectl-convert and kustomize on the same streams, and on the same objects in a list."""

from pathlib import Path

import make_stream
import shapes
from measure import Bench, Cost, Job, row, table

ONE, ALL, REPORT = "lbfix --only ingress-v1", "lbfix", "lbfix --report FILE"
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
    1_000: [ALL, ONE, YQ, CONVERT, KUSTOMIZE],
    10_000: [ALL, ONE, REPORT, YQ, CONVERT],
}

SPEED_BARS = [(ONE, YQ, 16), (ALL, YQ, 12), (REPORT, YQ, 9), (ONE, CONVERT, 10)]
MOST_MEGABYTES = 50
MOST_GROWTH = 12
# A list's time and memory, beside those of the same objects as a stream.
MOST_LIST_COST = 1.5
LISTS = {"ResourceList": shapes.RESOURCE_LIST, "List": "apiVersion: v1\nkind: List\n"}


def compare(bench: Bench, tools: Path) -> None:
    commands = {
        ALL: [bench.lbfix],
        ONE: [bench.lbfix, "--only", "ingress-v1"],
        REPORT: [bench.lbfix, "--report", str(bench.folder / "report.txt")],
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
        measured = bench.measure(jobs)
        for name, cost in zip(programs, measured):
            costs[size, name] = cost
            row(f"{count:,}", name, *cost.cells(), f"{cost.seconds / measured[0].seconds:.1f}")
    judge(bench, costs, growth(bench))
    lists(bench, {name: commands[name] for name in (ALL, ONE)})


def growth(bench: Bench) -> float:
    """The two sizes run in turn, as the machine's speed drifts by more than this bar's margin."""
    counts = [bench.size(10_000), bench.size(100_000)]
    command = [bench.lbfix]
    jobs = [Job(command, bench.save(f"{n}.yaml", make_stream.stream(n)), MIGRATED, n // 5) for n in counts]
    small, large = bench.measure(jobs)
    row(f"{counts[1]:,}", ALL, *large.cells(), "1.0")
    return large.seconds / small.seconds


def judge(bench: Bench, costs: dict[tuple[int, str], Cost], factor: float) -> None:
    def work(size: int, name: str) -> str:
        return f"{bench.size(size):,} resources, `{name}`"

    table("Bars", "Work", "Bar", "Measured", "Verdict")
    for name, peer, bar in SPEED_BARS:
        ratio = costs[10_000, peer].seconds / costs[10_000, name].seconds
        row(work(10_000, name), f"{bar} times {peer}'s speed", f"{ratio:.1f}", bench.verdict(ratio >= bar))
    peak = max(costs[10_000, name].megabytes for name in (ONE, ALL, REPORT))
    row("Any of these", f"at most {MOST_MEGABYTES} MB", f"{peak:.0f}", bench.verdict(peak <= MOST_MEGABYTES))
    bar_text = f"at most {MOST_GROWTH} times the time of {bench.size(10_000):,}"
    row(work(100_000, ALL), bar_text, f"{factor:.1f}", bench.verdict(factor <= MOST_GROWTH))


def lists(bench: Bench, commands: dict[str, list[str]]) -> None:
    count = bench.size(10_000)
    inputs = [bench.save("stream.yaml", make_stream.stream(count))]
    inputs += [bench.save(kind, shapes.as_list(head, make_stream.stream(count))) for kind, head in LISTS.items()]
    columns = ["Input", "Program", "Time", "Peak memory", "Times the stream's time", "Times its memory"]
    table("Lists", *columns, f"At most {MOST_LIST_COST}")
    for name, command in commands.items():
        # These runs are short, so more of them steady the ratio at little cost.
        stream, *others = bench.measure([Job(command, path, MIGRATED, count // 5) for path in inputs], repeat=3)
        for kind, cost in zip(LISTS, others):
            ratios = [cost.seconds / stream.seconds, cost.megabytes / stream.megabytes]
            cells = [f"{ratio:.2f}" for ratio in ratios]
            row(kind, name, *cost.cells(), *cells, bench.verdict(max(ratios) <= MOST_LIST_COST))
