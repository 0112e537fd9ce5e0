"""How long a move takes that must render each release, before and after."""

import os
import subprocess
from pathlib import Path

import shapes
from measure import Bench, Job, row, table

RELEASES = 50
MOST_SECONDS = 60


def rendered(bench: Bench, programs: Path) -> None:
    """`programs` has Helm and kustomize. The chart is Helm's scaffold, whose own route values are used."""
    table("Releases with --render", "Releases", "Time", "Peak memory", f"Under {MOST_SECONDS} s")
    count, charts = bench.size(RELEASES), bench.folder / "charts"
    for name, text in shapes.fleet(count):
        (bench.folder / "rendered" / name).parent.mkdir(parents=True, exist_ok=True)
        bench.save(f"rendered/{name}", [text.replace("ingress: {", "ingress: {enabled: true, ")])
    charts.mkdir()
    subprocess.run([programs / "helm", "create", charts / "site"], check=True, capture_output=True)
    (charts / "site").rename(charts / "site-1.0.0")
    path = f"PATH={programs}{os.pathsep}{os.environ['PATH']}"
    flags = ["--diff", "--render", f"--charts={charts}"]
    options = ["--set=gateway-api.className=eg", "--set=gateway-api.implementation=envoy-gateway"]
    command = ["env", path, bench.lbfix, *flags, *options, str(bench.folder / "rendered")]
    [cost] = bench.measure([Job(command, bench.save("nothing.in", []), "httpRoute:", times=count)])
    row(f"{count:,}", *cost.cells(), bench.verdict(cost.seconds < MOST_SECONDS))
