"""`--check` on a large public repository, beside the real kustomize building each of its kustomizations."""

import subprocess
import tarfile
from pathlib import Path

from measure import Bench, Failed, Job, row, table

TAG, KUSTOMIZATIONS = "v1.3.1", 397
LEAST_SPEED, MOST_MEGABYTES = 12, 200

# With no network, as some name remote bases. Those fail at once, which favours kustomize.
BUILD_ALL = 'find "$1" -name kustomization.yaml -printf "%h\\0" | unshare -rn xargs -0 -n 1 -P 2 "$2" build; true'


def export(clone: Path, folder: Path) -> None:
    """Its tests/ holds the expected output of each build, and no source."""
    archive = folder.with_suffix(".tar")
    subprocess.run(["git", "-C", clone, "archive", f"--output={archive}", TAG, "--", ".", ":!tests"], check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    if (count := len(list(folder.rglob("kustomization.yaml")))) != KUSTOMIZATIONS:
        raise Failed(f"{clone} has {count} kustomizations at {TAG}, so it is not kubeflow/manifests")


def compare(bench: Bench, programs: Path, clone: Path) -> None:
    folder, nothing = bench.folder / "kubeflow", bench.save("nothing.in", [])
    export(clone, folder)
    check = Job(["env", "-C", str(folder), bench.lbfix, "--check", "."], nothing, "would be changed", exit_code=1)
    build = Job(["bash", "-c", BUILD_ALL, "-", str(folder), str(programs / "kustomize")], nothing, "\nkind: ", 1000)
    own, peer = bench.measure([check, build])
    speed = peer.seconds / own.seconds
    table(f"kubeflow/manifests {TAG}", "Work", "Bar", "Measured", "Verdict")
    row("kustomize, two at a time", "", peer.cells()[0], "")
    row("`lbfix --check`", "", own.cells()[0], "")
    row("Times kustomize's speed", str(LEAST_SPEED), f"{speed:.1f}", bench.verdict(speed >= LEAST_SPEED))
    row("Peak memory", f"{MOST_MEGABYTES} MB", own.cells()[1], bench.verdict(own.megabytes <= MOST_MEGABYTES))
