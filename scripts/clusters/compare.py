"""Judges a repository's move to Gateway API by what each of its clusters is given before and after `lbfix --write`.

    cluster-compare LBFIX CASE_OR_FOLDER...

It does not matter in which files the routes are, or whether a chart makes them.
testdata/clusters/README.md describes the cases.
"""

from __future__ import annotations

import json
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import pairwise
from pathlib import Path

from clusters.deployed import Cluster, damage, deploy
from clusters.ingresses import served
from clusters.routes import Comparison, Options

Directives = dict[str, list[str]]

OUTCOMES = ("moves", "stays", "either")
DIRECTIVES = {"cluster", "args", "paths", "findings", "stderr", "hidden", "writes", "has", *OUTCOMES}
REMOTE = "remote/"
TABLE = "hosts.txt"


def unpack(files: dict[str, str], root: Path, charts: Path) -> None:
    charts.mkdir()
    for name, text in files.items():
        if name == TABLE:
            continue
        path = charts / name.removeprefix(REMOTE) if name.startswith(REMOTE) else root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    for package in list(charts.glob("*.tgz")):
        folder = package.rename(charts.parent / package.stem)
        with tarfile.open(package, "w:gz") as archive:
            archive.add(folder, package.stem.rpartition("-")[0])
    subprocess.run(["git", "init", "-q", root], check=True)


def contents(root: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and ".git" not in path.parts}


def outcomes(directives: Directives, name: str) -> dict[str, str]:
    lines = [(outcome, line.split()) for outcome in OUTCOMES for line in directives[outcome]]
    return {host: outcome for outcome, (cluster, *hosts) in lines if cluster == name for host in hosts}


def is_listed(host: str, names: set[str]) -> bool:
    """A variable that only a Secret defines is listed as it is written."""
    return host in names or any(fnmatch(host, re.sub(r"\$\{\w+\}", "*", name)) for name in names if "$" in name)


def cluster_faults(before: Cluster, after: Cluster, options: Options, wanted: dict[str, str]) -> Iterator[str]:
    for name, fault in damage(before, after):
        if options.keeps_ingresses or not name or name[0] != "Ingress":
            yield fault
    if after.broken:
        return
    comparison = Comparison(before, after, options)
    for host, found in comparison.faults.items():
        yield from (f"{host or '(any host)'}: {fault}" for fault in list(dict.fromkeys(found))[:3])
    for host, outcome in wanted.items():
        if outcome == "stays" and host in comparison.moved:
            yield f"{host} must stay, and has a route"
        elif outcome == "moves" and host not in comparison.moved:
            yield f"{host} must move, and has no route"
        elif outcome == "moves" and host in comparison.closed:
            yield f"{host} must move, and a guarded path has no backend"


def faults(binary: str, directives: Directives, files: dict[str, str], scratch: Path) -> Iterator[str]:
    root, charts = scratch / "repository", scratch / "charts"
    unpack(files, root, charts)
    clusters: Directives = defaultdict(list)
    for name, _, entry in (line.partition("=") for line in directives["cluster"]):
        clusters[name.strip()].append(entry.strip())
    before = deploy(root, charts, clusters)
    for name, cluster in before.items():
        hosts = {path.host for path in served(cluster)}
        if cluster.broken or hosts != outcomes(directives, name).keys():
            yield f"the case is wrong: {name} serves {sorted(hosts)}, and fails to build {cluster.broken or 'nothing'}"
            return

    def lbfix(*args: str) -> subprocess.CompletedProcess[str]:
        remote = ["--charts", str(charts)] if any(charts.iterdir()) else []
        command = [binary, "--render", *remote, *args, *(" ".join(directives["paths"]).split() or ["."])]
        return subprocess.run(
            command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600, check=False
        )

    original, original_charts = contents(root), contents(charts)
    own = shlex.split(" ".join(directives["args"]))
    values = [f"--values={name}" for flag, name in pairwise(own) if flag == "--values"]
    table = lbfix("--routes", "--report-format", "json", *values)
    if table.returncode:
        yield f"--routes exits with {table.returncode}: {table.stderr.strip()[:300]}"
        return
    listed = [{host["host"] for host in cluster["hosts"]} for cluster in json.loads(table.stdout)["clusters"]]
    for name, cluster in before.items():
        hosts = {path.host for path in served(cluster)}
        if not any(all(is_listed(host, names) for host in hosts) for names in listed):
            yield f"{name} serves {sorted(hosts)}, and --routes has no such cluster: {listed}"
    if contents(root) != original:
        yield "--routes changes files"

    args = ["--write", "--only", "gateway-api", "--fail-on", "never", *own]
    done = lbfix(*args)
    if done.returncode:
        yield f"exit {done.returncode}: {done.stderr.strip()[:300]}"
        return
    options = Options.given(args)
    for name, cluster in deploy(root, charts, clusters).items():
        yield from (
            f"{name}: {fault}" for fault in cluster_faults(before[name], cluster, options, outcomes(directives, name))
        )
    yield from (f"stderr lacks {text!r}" for text in directives["stderr"] if text.lower() not in done.stderr.lower())
    yield from (f"stderr shows {text!r}" for text in directives["hidden"] if text in done.stderr)
    written = contents(root)
    changed = sorted(str(path.relative_to(root)) for path, text in written.items() if original.get(path) != text)
    if directives["writes"] and changed != sorted(" ".join(directives["writes"]).split()):
        yield f"it writes {' '.join(changed)}"
    for name, _, wanted in (line.partition(" ") for line in directives["has"]):
        if wanted.encode() not in written.get(root / name, b""):
            yield f"{name} lacks {wanted!r}"
    for path, text in original.items():
        comments = re.findall(rb"(?:^|\s)(# .*)", text)
        yield from (
            f"comment lost: {comment.decode()}" for comment in comments if comment not in written.get(path, b"")
        )
    if contents(charts) != original_charts:
        yield "a chart from another repository is changed"
    again = lbfix(*args)
    if again.returncode or contents(root) != written:
        yield "a second run is not a no-op"
    if again.stderr.count("[route-blocked]") > done.stderr.count("[route-blocked]"):
        yield "a second run blocks more hosts"

    args += ["--set", "gateway-api.keepIngress=false"]
    if lbfix(*args).returncode:
        yield "the cut-over fails"
    for name, cluster in deploy(root, charts, clusters).items():
        found = cluster_faults(before[name], cluster, Options.given(args), outcomes(directives, name))
        yield from (f"{name}, after the cut-over: {fault}" for fault in found)


def run_case(binary: str, path: Path) -> list[str]:
    header, *sections = re.split(r"^-- (\S+) --\n", path.read_text(), flags=re.MULTILINE)
    directives: Directives = defaultdict(list)
    for line in header.splitlines():
        if line.strip() and not line.startswith("#"):
            key, _, value = line.partition(":")
            if key not in DIRECTIVES:
                sys.exit(f"{path}: unknown directive {key!r}")
            directives[key].append(value.strip())
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return list(faults(binary, directives, dict(zip(sections[::2], sections[1::2])), Path(scratch)))
        except (KeyError, TypeError, AttributeError, re.error) as error:
            return [f"a deployed object is malformed: {error!r}"]


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    if not (binary := shutil.which(sys.argv[1])):
        sys.exit(f"cluster-compare: no executable at {sys.argv[1]}")
    paths = [
        case for arg in map(Path, sys.argv[2:]) for case in (sorted(arg.rglob("*.txtar")) if arg.is_dir() else [arg])
    ]
    failed = 0
    for path in paths:
        if found := run_case(str(Path(binary).resolve()), path):
            failed += 1
            print(f"FAIL {path.parent.name}/{path.stem}", *found, sep="\n    ")
    print(f"{len(paths) - failed} passed, {failed} failed")
    return 1 if failed or not paths else 0


if __name__ == "__main__":
    sys.exit(main())
