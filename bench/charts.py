#!/usr/bin/env python3
"""Counts how many charts `lbfix --write --render` fixes, judged by what Helm renders afterwards.

    bench/charts.py LBFIX CHART... [-- LBFIX_FLAG...]

lbfix is given no values. Each chart is copied, and its list of dependencies is dropped unless it has a `charts`
folder. docs/results.md has the method. Needs PyYAML and `helm`. Run it under `unshare -rn`, as a chart may name
remote parts.
"""

from __future__ import annotations

import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

# What charts ask the cluster about. `helm template` knows API versions, but no kinds.
SERVED = [
    "apps/v1/Deployment",
    "apps/v1/StatefulSet",
    "networking.k8s.io/v1/Ingress",
    "policy/v1/PodDisruptionBudget",
    "batch/v1/CronJob",
    "autoscaling/v2/HorizontalPodAutoscaler",
]
Object = dict[str, Any]
Noise = set[tuple[str, ...]]


@dataclass
class Verdict:
    is_needed: bool = False
    # The pipe reports an error, so these values give objects that no cluster takes.
    is_invalid: bool = False
    wrong: list[str] = field(default_factory=list)
    left: set[str] = field(default_factory=set)


def run(*command: str | Path, text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=text, capture_output=True, text=True, errors="replace", check=False)


def render(chart: Path, values: Path) -> str | None:
    cluster = ["--kube-version", "1.34.0", "--api-versions", ",".join(SERVED)]
    done = run("helm", "template", "judged", chart, "-n", "elsewhere", "-f", values, *cluster)
    return None if done.returncode else done.stdout


def objects(text: str) -> list[Object]:
    # The base loader keeps scalars as text, so it has no say in what a date is. The API server checks the types.
    documents = yaml.load_all(text, yaml.CBaseLoader)
    return [document for document in documents if isinstance(document, dict) and "kind" in document]


def differing(one: object, other: object, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(one, dict) and isinstance(other, dict):
        for key in one.keys() | other.keys():
            yield from differing(one.get(key), other.get(key), (*path, str(key)))
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for mine, theirs in zip(one, other, strict=True):
            yield from differing(mine, theirs, path)
    elif one != other:
        yield path


def steady(value: object, noise: Noise, path: tuple[str, ...]) -> object:
    """The value without the fields that a chart fills at random."""
    if path in noise:
        return None
    if isinstance(value, dict) and path[1:] == ("spec", "selector", "matchLabels"):
        # A new selector leaves out the labels that change with each version.
        return {key: label for key, label in value.items() if not re.search("chart|version", key, re.IGNORECASE)}
    if isinstance(value, dict):
        return {str(key): steady(inner, noise, (*path, str(key))) for key, inner in value.items()}
    return [steady(item, noise, path) for item in value] if isinstance(value, list) else value


def judge(lbfix: list[str], old: Path, new: Path, values: Path) -> Verdict:
    """Each object must be as it was, only migrated, or as the pipe makes it."""
    before, after, again = render(old, values), render(new, values), render(old, values)
    if before is None or again is None:
        return Verdict()
    pairs = zip(objects(before), objects(again), strict=False)
    noise = {path for one, other in pairs for path in differing(one, other, (one["kind"],))}

    def forms(text: str) -> dict[str, str]:
        return {json.dumps(steady(one, noise, (one["kind"],)), sort_keys=True): one["kind"] for one in objects(text)}

    def piped(*command: str) -> dict[str, str]:
        return forms(run(*command, "--fail-on", "never", "-n", "elsewhere", text=before).stdout or before)

    was, wanted = forms(before), piped(*lbfix)
    verdict = Verdict(is_needed=was.keys() != wanted.keys())
    verdict.is_invalid = bool(re.search(r"error\[(?!api-removed)", run(*lbfix, "--check", text=before).stderr))
    if after is None:
        verdict.wrong.append("it no longer renders")
        return verdict
    now = forms(after)
    allowed = was | wanted | piped(lbfix[0], "--only", "api-versions,ingress-v1")
    verdict.wrong = [f"a {kind} is neither as it was nor as wanted" for form, kind in now.items() if form not in allowed]
    if len(now) < min(len(was), len(wanted)):
        verdict.wrong.append("an object is lost")
    verdict.left = {kind for form, kind in wanted.items() if form not in now}
    return verdict


def routes(ingress: Object) -> Object:
    """A path for the scaffolds of `helm create` that come with none."""
    hosts = ingress.get("hosts")
    if ingress.get("paths") == []:
        return {"paths": ["/"]}
    if isinstance(hosts, list) and hosts and all(isinstance(host, dict) and host.get("paths") == [] for host in hosts):
        return {"hosts": [{**host, "paths": ["/"]} for host in hosts]}
    return {}


def switched_on(values: object, is_chosen: bool) -> Object:
    """Each false value as true: all of them if `is_chosen`, or else those that enable an Ingress."""
    found: Object = {}
    for key, value in values.items() if isinstance(values, dict) else []:
        if value is False and is_chosen:
            found[key] = True
        elif key == "ingress" and not is_chosen and isinstance(value, dict) and value.get("enabled") is False:
            found[key] = {"enabled": True, **routes(value)}
        elif inner := switched_on(value, is_chosen):
            found[key] = inner
    return found


def copy_without_dependencies(chart: Path, copy: Path) -> None:
    shutil.copytree(chart, copy, ignore_dangling_symlinks=True)
    metadata = (copy / "Chart.yaml").read_text()
    if (copy / "charts").exists() or not ((copy / "requirements.yaml").exists() or "\ndependencies:" in metadata):
        return
    for name in ("requirements.yaml", "requirements.lock", "Chart.lock"):
        (copy / name).unlink(missing_ok=True)
    (copy / "Chart.yaml").write_text(re.sub(r"(?m)^dependencies:\n(?:[ -].*\n)*", "", metadata))
    # These values may switch a dependency on.
    shutil.rmtree(copy / "ci", ignore_errors=True)


def measure(lbfix: list[str], chart: Path, work: Path) -> tuple[str, float, str]:
    """The chart's result, the seconds that lbfix took, and the particulars."""
    old, new = work / "old", work / "new"
    copy_without_dependencies(chart, old)
    shutil.copytree(old, new)
    try:
        defaults = yaml.safe_load((old / "values.yaml").read_text())
    except (OSError, ValueError, yaml.YAMLError):
        defaults = {}
    plain, ingress, unseen = work / "plain.yaml", work / "ingress.yaml", work / "unseen.yaml"
    for path, values in ((plain, {}), (ingress, switched_on(defaults, False)), (unseen, switched_on(defaults, True))):
        path.write_text(yaml.safe_dump(values))
    if render(old, plain) is None:
        return "unrenderable", 0, ""
    more = [ingress] if switched_on(defaults, False) and render(old, ingress) is not None else []

    start = time.monotonic()
    done = run(*lbfix, "--write", "--render", "--fail-on", "never", new)
    seconds = time.monotonic() - start
    if done.returncode:
        return "stopped", seconds, " ".join(done.stderr.split())[:400]
    if run(*lbfix, "--diff", "--render", "--fail-on", "never", new).stdout:
        return "wrong", seconds, "a second run changes more"
    verdicts = [judge(lbfix, old, new, values) for values in (plain, *more)]
    if any(verdict.wrong and verdict.is_invalid for verdict in verdicts[1:]):
        return "unjudged", seconds, "with the Ingress on, the old chart renders one that no cluster takes"
    if wrong := [problem for verdict in verdicts for problem in verdict.wrong]:
        return "wrong", seconds, "; ".join(wrong)
    if not any(verdict.is_needed for verdict in verdicts):
        return "sound", seconds, ""
    if (beyond := judge(lbfix, old, new, unseen)).wrong and not beyond.is_invalid:
        return "wrong", seconds, "with every switch on: " + "; ".join(beyond.wrong)
    if left := {kind for verdict in verdicts for kind in verdict.left}:
        reasons = re.findall(r"(?m)^\w+\[helm-fix-left\].*\): (.*)\n *--> \S*/new/(.*)", done.stderr)
        return "left", seconds, f"{sorted(left)} {reasons}"
    return "fixed", seconds, ""


def main() -> int:
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    if end < 3:
        sys.exit(__doc__)
    lbfix = [sys.argv[1], *sys.argv[end + 1 :]]
    results: Counter[str] = Counter()
    times: list[float] = []
    for chart in sys.argv[2:end]:
        with tempfile.TemporaryDirectory() as work:
            result, seconds, particulars = measure(lbfix, Path(chart), Path(work))
        results[result] += 1
        times += [seconds] if result in ("fixed", "left", "wrong") else []
        print(f"{result:12} {seconds:5.2f} s  {chart}  {particulars}", flush=True)
    print(dict(results), f"median {statistics.median(times or [0]):.2f} s, longest {max(times, default=0):.2f} s")
    return 1 if results["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
