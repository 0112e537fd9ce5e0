"""How time grows with the input, and what it costs to refuse input beyond a limit."""

from collections.abc import Callable, Iterable
from itertools import chain

import crowds
import make_stream
import shapes
from measure import Bench, Job, row, table

# With four times the input, linear work takes 4 times as long and quadratic work 16 times.
FACTOR = 4
MOST_GROWTH = 8
# For ten times the kustomizations.
MOST_TREE_GROWTH = 13
# For ten times the size of a crowd.
MOST_CROWD_GROWTH = 20
MOST_SECONDS = 5
MOST_MEGABYTES = 2**30 / 1e6

# What grows, its generator and full size, and text that shows the work was done.
GROWING = [
    ("Services and workloads in one namespace", shapes.services_and_workloads, 10_000, "[traffic-target-port]"),
    ("Folders that hold the same names", shapes.twin_folders, 400, "pathType"),
    ("Paths in one Ingress", shapes.ingress_with_paths, 10_000, "number: 80"),
    ("kB of ResourceList", shapes.resource_list, 50_000, "pathType"),
    ("JSON objects on one line", shapes.json_on_one_line, 40_000, "defaultBackend"),
    ("Items of a JSON List on one line", shapes.json_list_on_one_line, 40_000, "defaultBackend"),
]

CROWDS = [
    ("Ingresses of a ResourceList, all changed", crowds.ingress_list, 40_000, "pathType"),
    ("Deployments, each with a patch entry", crowds.patch_entries, 4_000, "    replicas: 3"),
    ("Deployments, each with a ytt overlay", crowds.ytt_documents, 4_000, "    replicas: 3"),
    ("Keys that one jsonPath deletes", crowds.delete_keys, 80_000, "data: {}"),
    ("Roles bound to a group, and a fifth as many controllers", crowds.group_bindings, 4_000, "[rbac-"),
    ("Copies of one gateway", crowds.same_gateway, 4_000, "[traffic-local-policy]"),
    ("Hosts with certificates, moved to Gateway API", crowds.hosts_to_move, 4_000, "kind: HTTPRoute"),
    ("HTTPRoutes, each with a grant and a policy", crowds.routes, 4_000, "[traffic-network-policy]"),
    ("Istio Gateways, each with a VirtualService", crowds.virtual_services, 4_000, "[traffic-istio-subset]"),
]

# Each gives the objects and the entries of one kustomization.
CROWDED_TREES = [
    ("Outdated targets in one kustomization", crowds.outdated_targets),
    ("Workloads, each with an `images` entry", crowds.image_entries),
    ("Workloads, each with a patch", crowds.tree_patches),
    ("Workloads, each with a replacement", crowds.replacements),
]


def growth(bench: Bench) -> None:
    table("Scaling", "Input", "Size", "Time", "Peak memory", "Growth", f"At most {MOST_GROWTH}")
    for name, make, full, proof in GROWING:
        sizes = [bench.size(full) // FACTOR, bench.size(full)]
        jobs = [Job([bench.lbfix, "--verbose"], bench.save(f"{n}.in", make(n)), proof) for n in sizes]
        small, large = bench.measure(jobs)
        ratio = large.seconds / small.seconds
        row(name, f"{sizes[0]:,}", *small.cells(), "", "")
        row(name, f"{sizes[1]:,}", *large.cells(), f"{ratio:.1f}", bench.verdict(ratio <= MOST_GROWTH))


def crowded(bench: Bench) -> None:
    table("Crowds", "Input", "Size", "Time", "Peak memory", "Growth", f"At most {MOST_CROWD_GROWTH}, in 1 GiB")
    for name, make, full, proof in CROWDS:
        sizes = [max(bench.size(full) // 10, 5), bench.size(full)]
        command = [bench.lbfix, "--fail-on", "never"]
        tenfold(bench, name, sizes, [Job(command, bench.save(f"{n}.in", [make(n)]), proof) for n in sizes])

    for number, (name, make_tree) in enumerate(CROWDED_TREES):
        sizes, jobs = [bench.size(4_000) // 10, bench.size(4_000)], []
        for size in sizes:
            folder = bench.folder / f"entries-{number}-{size}"
            folder.mkdir()
            objects, entries = make_tree(size)
            (folder / "objects.yaml").write_text(objects)
            (folder / "kustomization.yaml").write_text("resources: [objects.yaml]\n" + entries)
            jobs.append(Job([bench.lbfix, "--diff", str(folder)], bench.save("nothing.in", []), "+apiVersion"))
        tenfold(bench, name, sizes, jobs)


def tenfold(bench: Bench, name: str, sizes: list[int], jobs: list[Job]) -> None:
    small, large = bench.measure(jobs)
    ratio = large.seconds / small.seconds
    is_met = ratio <= MOST_CROWD_GROWTH and large.megabytes <= MOST_MEGABYTES
    row(name, f"{sizes[0]:,}", *small.cells(), "", "")
    row(name, f"{sizes[1]:,}", *large.cells(), f"{ratio:.1f}", bench.verdict(is_met))


def tenfold_folder(
    bench: Bench,
    title: str,
    unit: str,
    files: Callable[[int], Iterable[tuple[str, str]]],
    flags: list[str],
    proof: Callable[[int], tuple[str, int]],
) -> None:
    """`proof` gives the text that shows the work was done at a size, and how often it is printed."""
    table(title, unit, "Time", "Peak memory", "Growth", f"At most {MOST_TREE_GROWTH}")
    sizes, jobs = [bench.size(3_000) // 10, bench.size(3_000)], []
    for size in sizes:
        folder = f"{unit.lower()}-{size}"
        for name, text in files(size):
            (bench.folder / folder / name).parent.mkdir(parents=True, exist_ok=True)
            bench.save(f"{folder}/{name}", [text])
        text, times = proof(size)
        command = [bench.lbfix, *flags, str(bench.folder / folder)]
        jobs.append(Job(command, bench.save("nothing.in", []), text, times=times))
    small, large = bench.measure(jobs)
    ratio = large.seconds / small.seconds
    row(f"{sizes[0]:,}", *small.cells(), "", "")
    row(f"{sizes[1]:,}", *large.cells(), f"{ratio:.1f}", bench.verdict(ratio <= MOST_TREE_GROWTH))


def trees(bench: Bench) -> None:
    def proof(size: int) -> tuple[str, int]:
        return "backend/service/name", size // 2

    tenfold_folder(bench, "Kustomize trees", "Kustomizations", shapes.kustomizations, ["--diff"], proof)


def releases(bench: Bench) -> None:
    flags = ["--routes", "--enable", "gateway-api"]
    tenfold_folder(bench, "Releases", "Releases", shapes.fleet, flags, lambda size: (f"cluster prod: {size} hosts", 1))


def limits(bench: Bench) -> None:
    depth, documents = bench.size(100_000_000), bench.size(10_000)
    refused = {
        f"Flow lists nested {depth:,} deep": shapes.nested("[", depth),
        f"Block lists nested {depth:,} deep": shapes.nested("- ", depth),
        f"JSON objects nested {depth:,} deep": shapes.nested('{"a":', depth),
        "Aliases that expand to 10^30 nodes": shapes.aliases(30),
        f"{documents:,} documents of 10^5 alias nodes each": shapes.aliases(5, documents),
    }
    resources, kilobytes = bench.size(600_000), bench.size(50_000)
    refused[f"{resources:,} resources, then such aliases"] = chain(make_stream.stream(resources), shapes.aliases(30))
    refused[f"{kilobytes:,} kB of ResourceList that ends in too deep a list"] = chain(
        shapes.resource_list(kilobytes), shapes.nested("- ", 300)
    )
    if not bench.is_quick:
        refused["513 MiB on stdin"] = shapes.comments(513)
    table("Limits", "Refused input", "Time", "Peak memory", f"Within {MOST_SECONDS} s and 1 GiB")
    for name, parts in refused.items():
        [cost] = bench.measure([Job([bench.lbfix], bench.save("limit.in", parts), "[limit-exceeded]", exit_code=2)])
        row(name, *cost.cells(), bench.verdict(cost.seconds <= MOST_SECONDS and cost.megabytes <= MOST_MEGABYTES))
