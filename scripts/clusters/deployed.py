"""What a cluster is given, computed with flux, kustomize, helm and helmfile."""

from __future__ import annotations

import argparse
import base64
import json
import re
import shlex
import shutil
import tarfile
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from clusters.manifests import (
    CLUSTER_SCOPED,
    Broken,
    Key,
    Object,
    argo_directory,
    dig,
    documents,
    edited,
    find_chart,
    helm,
    helm_once,
    key,
    kustomization,
    merged,
    objects,
    output,
    values_in,
)

ENTRY = argparse.ArgumentParser(prog="cluster:")
ENTRY.add_argument("path")
ENTRY.add_argument("-n", "--namespace", default="default")
ENTRY.add_argument("-e", "--environment", default="default")
ENTRY.add_argument("-f", "--values", action="append", default=[])
ENTRY.add_argument("--release")


@dataclass
class Release:
    unit: str
    chart: str
    namespace: str
    name: str
    values: Object
    rendered: bool


@dataclass
class Cluster:
    """A unit is one thing that is applied: an entry point, a Flux Kustomization, an Application or a release."""

    units: dict[str, list[Object]] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)
    releases: list[Release] = field(default_factory=list)
    holds_values: set[Key] = field(default_factory=set)
    index: dict[Key, Object] = field(default_factory=dict)

    def all(self, *kinds: str) -> list[Object]:
        return [obj for name, obj in self.index.items() if name[0] in kinds]

    def data(self, kind: str, namespace: str, name: str) -> dict[str, str]:
        obj = self.index.get((kind, namespace, name), {})
        data: dict[str, str] = obj.get("data") or {}
        if kind == "Secret":
            data = {
                item: "**SOPS**" if "sops" in obj else base64.b64decode(text).decode(errors="replace")
                for item, text in data.items()
            }
        data = data | (obj.get("stringData") or {})
        return {
            item: "encrypted" if str(text).startswith(("**SOPS**", "ENC[")) else text for item, text in data.items()
        }


class Deployer:
    """Follows entry points through a copy of the repository, which it may edit."""

    def __init__(self, root: Path, charts: Path) -> None:
        self.root, self.charts = root, charts
        self.cluster = Cluster()
        self.entries: set[Path] = set()
        self.builds: deque[Object] = deque()
        self.helm_releases: deque[Object] = deque()

    def apply(self, unit: str, namespace: str, build: Callable[[], list[Object]]) -> None:
        try:
            found = build()
        except (Broken, OSError, UnicodeError, yaml.YAMLError) as error:
            self.cluster.broken[unit] = str(error).replace(f"{self.root}/", "")
            return
        self.cluster.units.setdefault(unit, []).extend(found)
        for obj in found:
            stated = obj["metadata"].get("namespace")
            obj["metadata"]["namespace"] = "" if obj["kind"] in CLUSTER_SCOPED else stated or namespace
            known = key(obj) in self.cluster.index
            self.cluster.index[key(obj)] = obj
            kind = f"{str(obj.get('apiVersion')).split('.')[0]}/{obj['kind']}"
            if not known and kind in ("kustomize/Kustomization", "argoproj/Application", "argoproj/ApplicationSet"):
                self.builds.append(obj)
            elif not known and kind == "helm/HelmRelease":
                self.helm_releases.append(obj)

    def deploy(self, entries: list[str]) -> Cluster:
        for entry in entries:
            given = ENTRY.parse_args(shlex.split(entry))
            self.entries.add((self.root / given.path).resolve())
            self.apply(entry, given.namespace, partial(self.entry, entry, given))
        # Releases go last, and so do builds whose variables have not arrived, as the controllers try again until they have.
        while self.builds or self.helm_releases:
            ready = [obj for obj in self.builds if all(self.variables(obj))]
            obj = (ready or self.builds or self.helm_releases)[0]
            (self.builds or self.helm_releases).remove(obj)
            unit = "{} {}/{}".format(*key(obj))
            build = {
                "Kustomization": self.flux,
                "Application": self.argo,
                "ApplicationSet": self.application_set,
                "HelmRelease": self.helm_release,
            }[obj["kind"]]
            self.apply(unit, dig(obj, "spec", "destination", "namespace") or "default", partial(build, unit, obj))
        return self.cluster

    def entry(self, unit: str, given: argparse.Namespace) -> list[Object]:
        path = self.root / given.path
        if (path / "Chart.yaml").exists():
            values = merged(*(values_in(self.root / file) for file in given.values))
            return self.release(unit, path, None, given.release or path.name, given.namespace, values)
        if path.is_file() and re.search(r"^releases:", path.read_text(), re.MULTILINE):
            return self.helmfile(path, given.environment)
        return self.folder(path)

    def folder(self, path: Path) -> list[Object]:
        """As Flux reads a folder: every manifest below it, except that a kustomization speaks for its own folder."""
        if path.is_file():
            return objects(path.read_text()) if path.suffix in (".yaml", ".yml") else []
        if kustomization(path):
            return objects(output("kustomize", "build", "--load-restrictor", "LoadRestrictionsNone", path))
        return [obj for inner in sorted(path.iterdir()) for obj in self.folder(inner)]

    def variables(self, obj: Object) -> list[dict[str, str]]:
        sources = dig(obj, "spec", "postBuild", "substituteFrom") or []
        return [self.cluster.data(source["kind"], key(obj)[1], source["name"]) for source in sources]

    def flux(self, unit: str, obj: Object) -> list[Object]:
        spec, (_, namespace, name) = obj["spec"], key(obj)
        path = (self.root / spec.get("path", ".").lstrip("/")).resolve()
        if path in self.entries or dig(spec, "sourceRef", "kind") != "GitRepository":
            return []
        if "postBuild" in spec:  # A dry run does not read substituteFrom.
            spec = spec | {
                "postBuild": {"substitute": merged(*self.variables(obj), dig(spec, "postBuild", "substitute"))}
            }
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
            Path(file.name).write_text(json.dumps(obj | {"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "spec": spec}))
            return objects(
                output(
                    "flux",
                    "build",
                    "kustomization",
                    name,
                    "-n",
                    namespace,
                    "--dry-run",
                    "--path",
                    path,
                    "--kustomization-file",
                    file.name,
                )
            )

    def argo(self, unit: str, obj: Object) -> list[Object]:
        found: list[Object] = []
        for source in dig(obj, "spec", "sources") or [obj["spec"]["source"]]:
            path = (self.root / source.get("path", ".")).resolve()
            if "chart" in source or ("path" in source and (path / "Chart.yaml").exists()):
                found += self.argo_helm(unit, obj, source, path)
            elif "path" not in source or path in self.entries:
                continue
            elif file := kustomization(path):
                with edited(file, source.get("kustomize") or {}):
                    found += objects(output("kustomize", "build", path))
            elif not path.is_dir():
                raise Broken(f"no folder {source['path']}")
            else:
                found += argo_directory(path, source.get("directory") or {})
        return found

    def application_set(self, _unit: str, obj: Object) -> list[Object]:
        """The Applications of list and folder generators. The template may hold plain parameters only."""
        given: list[Object] = []
        for generator in obj["spec"]["generators"]:
            given += dig(generator, "list", "elements") or []
            for pattern in dig(generator, "git", "directories") or []:
                folders = sorted(path for path in self.root.glob(pattern["path"]) if path.is_dir())
                given += [{"path": str(path.relative_to(self.root)), "path.basename": path.name} for path in folders]
        found = []
        for parameters in given:
            text = json.dumps(obj["spec"]["template"])
            for name, value in parameters.items():
                text = text.replace("{{" + name + "}}", value)
            head = {"apiVersion": obj["apiVersion"], "kind": "Application", "metadata": {"namespace": key(obj)[1]}}
            found.append(merged(head, json.loads(text)))
        return found

    def argo_helm(self, unit: str, obj: Object, source: Object, path: Path) -> list[Object]:
        options = source.get("helm") or {}
        files = [
            self.root / name.partition("/")[2] if name.startswith("$") else path / name
            for name in options.get("valueFiles") or []
        ]
        optional = options.get("ignoreMissingValueFiles") or "chart" in source
        inline = options.get("valuesObject") or merged(*documents(options.get("values") or ""))
        values = merged(*(values_in(file) for file in files if file.exists() or not optional), inline)
        flags = [
            f"--set{'-string' if item.get('forceString') else ''}={item['name']}={item['value']}"
            for item in options.get("parameters") or []
        ]
        name, namespace = (
            options.get("releaseName") or key(obj)[2],
            dig(obj, "spec", "destination", "namespace") or "default",
        )
        return self.release(
            unit, source.get("chart", path), source.get("targetRevision"), name, namespace, values, flags
        )

    def helm_release(self, unit: str, obj: Object) -> list[Object]:
        spec, (_, namespace, name) = obj["spec"], key(obj)
        template = dig(spec, "chart", "spec") or {}
        if ref := spec.get("chartRef"):
            source = (
                dig(self.cluster.index.get((ref["kind"], ref.get("namespace", namespace), ref["name"])), "spec") or {}
            )
            version = dig(source, "ref", "tag") or dig(source, "ref", "semver")
            template = (
                source if ref["kind"] == "HelmChart" else {"chart": source.get("url", ref["name"]), "version": version}
            )
        local = self.root / template["chart"]
        chart = local if dig(template, "sourceRef", "kind") == "GitRepository" and local.is_dir() else template["chart"]
        layers = [values_in(self.root / file) for file in template.get("valuesFiles") or [] if chart == local]
        flags = []
        for source in spec.get("valuesFrom") or []:
            self.cluster.holds_values.add((source["kind"], namespace, source["name"]))
            text = self.cluster.data(source["kind"], namespace, source["name"]).get(
                source.get("valuesKey", "values.yaml")
            )
            if text is None and source["kind"] == "ConfigMap" and not source.get("optional"):
                self.cluster.broken[f"{unit} with ConfigMap {source['name']}"] = "it is missing, or lacks the key"
            if text and "targetPath" in source:
                flags.append(f"--set={source['targetPath']}={text}")
            elif text:
                layers += documents(text)
        target = spec.get("targetNamespace")
        name = spec.get("releaseName") or (f"{target}-{name}" if target else name)
        renderers = [renderer["kustomize"] for renderer in spec.get("postRenderers") or []]
        return self.release(
            unit,
            chart,
            template.get("version"),
            name,
            target or namespace,
            merged(*layers, spec.get("values")),
            flags,
            renderers,
        )

    def helmfile(self, file: Path, environment: str) -> list[Object]:
        for state in documents(
            output("helmfile", "-q", "-f", file.name, "-e", environment, "build", "--embed-values", cwd=file.parent)
        ):
            for item in state.get("releases") or []:
                if item.get("installed") is False:
                    continue
                name, namespace, local = item["name"], item.get("namespace", "default"), file.parent / item["chart"]
                unit = f"release {namespace}/{name}"
                flags = [f"--set={setting['name']}={setting.get('value', '')}" for setting in item.get("set") or []]
                chart, values = local if local.is_dir() else item["chart"], merged(*item.get("values") or [])
                if local.is_dir() and not (local / "Chart.yaml").exists():
                    self.apply(unit, namespace, partial(self.folder, local))
                else:
                    self.apply(
                        unit,
                        namespace,
                        partial(self.release, unit, chart, item.get("version"), name, namespace, values, flags),
                    )
        return []

    def release(
        self, unit: str, chart: Path | str, version: Any, name: str, namespace: str, values: Object,
        flags: list[str] | None = None, renderers: list[Object] | None = None,
    ) -> list[Object]:  # fmt: skip
        """A path is a chart of the repository, and a string the name of one from elsewhere."""
        title = Path(chart).name
        source = chart if isinstance(chart, Path) else find_chart(self.charts, title, version)
        record = Release(unit, title, namespace, name, values, rendered=False)
        self.cluster.releases.append(record)
        if source is None:
            return []
        given = (name, namespace, json.dumps(values), tuple(flags or []))
        with tempfile.TemporaryDirectory() as scratch:
            if isinstance(chart, Path):
                text = helm(self.with_dependencies(source, Path(scratch, "chart"), record), *given)
            else:
                text = helm_once(source, *given)
            for renderer in renderers or []:
                Path(scratch, "all.yaml").write_text(text)
                Path(scratch, "kustomization.yaml").write_text(json.dumps({"resources": ["all.yaml"]} | renderer))
                text = output("kustomize", "build", scratch)
        record.rendered = True
        found = objects(text)
        for obj in found:
            obj["metadata"]["namespace"] = obj["metadata"].get("namespace") or namespace
        return found

    def with_dependencies(self, chart: Path, copy: Path, parent: Release) -> Path:
        """A copy that renders. A dependency that is nowhere to be had is left out, and noted as a release of its own."""
        shutil.copytree(chart, copy)
        (copy / "charts").mkdir(exist_ok=True)
        manifest = values_in(chart / "Chart.yaml")
        values = merged(values_in(chart / "values.yaml") if (chart / "values.yaml").exists() else {}, parent.values)
        kept = []
        for dependency in manifest.get("dependencies") or []:
            name, repository = dependency["name"], dependency.get("repository") or ""
            into = copy / "charts" / name
            source = (
                chart / repository[7:]
                if repository.startswith("file://")
                else find_chart(self.charts, name, dependency.get("version"))
            )
            if source and not into.exists() and not find_chart(into.parent, name, None):
                if source.is_dir():
                    shutil.copytree(source, into)
                else:
                    with tarfile.open(source) as archive:
                        archive.extractall(into.parent, filter="data")
            present = into.exists() or find_chart(into.parent, name, None) is not None
            kept += [dependency] if present else []
            own = values.get(dependency.get("alias", name)) or {}
            self.cluster.releases.append(Release(parent.unit, name, parent.namespace, parent.name, own, present))
        (copy / "Chart.yaml").write_text(json.dumps(manifest | {"dependencies": kept}))
        return copy


def deploy(root: Path, charts: Path, clusters: dict[str, list[str]]) -> dict[str, Cluster]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch).resolve() / "repository"
        shutil.copytree(root, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        return {name: Deployer(copy, charts).deploy(entries) for name, entries in clusters.items()}


def comparable(value: Any) -> Any:
    """Without the label that follows a chart's version."""
    if isinstance(value, dict):
        return {name: comparable(inner) for name, inner in value.items() if name != "helm.sh/chart"}
    return value


def damage(before: Cluster, after: Cluster) -> Iterator[tuple[Key | None, str]]:
    """What no longer builds, and each object that is there twice, lost or changed."""
    if broken := [unit for unit in after.broken if unit not in before.broken]:
        yield from ((None, f"{unit} does not build: {after.broken[unit]}") for unit in broken)
        return
    old, new = (Counter(key(obj) for found in cluster.units.values() for obj in found) for cluster in (before, after))
    for name, count in new.items():
        if count > max(1, old[name]):
            yield name, "{} {}/{} is deployed {} times".format(*name, count)
    for name, obj in before.index.items():
        now = after.index.get(name)
        if name in before.holds_values or (now and name[0] in ("HelmRelease", "Application", "Kustomization")):
            continue  # These are judged by what they deploy.
        if now and name[0] == "Gateway":
            now = merged(now, {"spec": {"listeners": now["spec"]["listeners"][: len(obj["spec"]["listeners"])]}})
        if comparable(now) != comparable(obj):
            yield name, "{} {}/{} is {}".format(*name, "changed" if now else "lost")
