"""Inputs that would expose quadratic work, and inputs beyond a limit."""

import json
import random
import re
import textwrap
from collections.abc import Iterable, Iterator

import make_stream

RESOURCE_LIST = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n"


def services_and_workloads(count: int) -> Iterator[str]:
    """All in one namespace, and all sharing one label. The last Service names a port that its pods lack."""
    rng = random.Random(1)
    name = "app.kubernetes.io/name:"
    for number in range(count):
        app = f"shop-{number}"
        service = make_stream.service(app, rng).replace("  selector:\n", "  selector:\n    a-tier: web\n")
        if number == count - 1:
            service = service.replace("targetPort: http", "targetPort: absent")
        pod_label = f"      labels:\n        {name}"
        workload = make_stream.deployment(app, rng).replace(
            pod_label, f"      labels:\n        a-tier: web\n        {name}"
        )
        yield f"---\n{workload}---\n{service}"


def twin_folders(count: int) -> Iterator[str]:
    """A fleet's repository: a controller, its binding and an application in each folder, all with the same names."""
    rng = random.Random(1)
    image = "registry.k8s.io/ingress-nginx/controller:v1.15.1"
    controller = re.sub(r"image: .*", f"image: {image}", make_stream.deployment("gate", rng))
    binding = f"""\
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{make_stream.metadata("gate")}\
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: gate}}
subjects: [{{kind: ServiceAccount, name: default, namespace: default}}]
"""
    ingress = make_stream.ingress("shop", rng).replace(
        "  annotations:\n", "  annotations:\n    kubernetes.io/ingress.class: nginx\n"
    )
    documents = [controller, binding, make_stream.role("gate", rng), ingress]
    documents += [make_stream.service("shop", rng), make_stream.deployment("shop", rng)]
    for number in range(count):
        # kpt's annotation gives each object its file, so the folders fit in one stream.
        place = f"\n  annotations:\n    config.kubernetes.io/path: cluster-{number}/all.yaml\n"
        for text in documents:
            annotated = (
                text if "\n  annotations:\n" in text else text.replace("\nmetadata:\n", "\nmetadata:\n  annotations:\n")
            )
            yield "---\n" + annotated.replace("\n  annotations:\n", place)


def kustomizations(count: int) -> Iterator[tuple[str, str]]:
    """The files of bases that all hold the same names, each with an overlay whose patch has to follow."""
    rng = random.Random(1)
    kinds = (make_stream.ingress, make_stream.service, make_stream.deployment)
    objects = "---\n".join(make("shop", rng) for make in kinds)
    overlay = """\
resources: [../base]
namePrefix: prod-
patches:
- target: {kind: Ingress, version: v1beta1}
  patch: '[{op: replace, path: /spec/rules/0/http/paths/0/backend/serviceName, value: shop}]'
"""
    for number in range(count // 2):
        yield f"{number}/base/objects.yaml", objects
        yield f"{number}/base/kustomization.yaml", "resources: [objects.yaml]\n"
        yield f"{number}/prod/kustomization.yaml", overlay


def fleet(count: int) -> Iterator[tuple[str, str]]:
    """The files of one cluster, in which each release has a Flux Kustomization of its own."""
    build = """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: NAME, namespace: flux-system}
spec:
  path: ./apps/NAME
  sourceRef: {kind: GitRepository, name: flux-system}
  targetNamespace: NAME
  postBuild: {substitute: {DOMAIN: example.com}}
"""
    release = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: NAME}
spec:
  chart: {spec: {chart: site, version: 1.0.0}}
  values:
    ingress: {className: nginx, hosts: [{host: "NAME.${DOMAIN}", paths: [{path: /, pathType: Prefix}]}]}
"""
    for name in (f"app-{number}" for number in range(count)):
        yield f"clusters/prod/{name}.yaml", build.replace("NAME", name)
        yield f"apps/{name}/kustomization.yaml", "resources: [release.yaml]\n"
        yield f"apps/{name}/release.yaml", release.replace("NAME", name)


def ingress_with_paths(count: int) -> Iterator[str]:
    yield "apiVersion: networking.k8s.io/v1beta1\nkind: Ingress\nmetadata:\n  name: shop\n"
    yield "spec:\n  rules:\n  - http:\n      paths:\n"
    for number in range(count):
        yield f"      - path: /{number}\n        backend:\n"
        yield f"          serviceName: web-{number} # team {number}\n          servicePort: 80\n"


def as_list(head: str, documents: Iterable[str]) -> Iterator[str]:
    yield f"{head}items:\n"
    for document in documents:
        yield "-" + textwrap.indent(document.removeprefix("---\n"), "  ")[1:]


def resource_list(kilobytes: int) -> Iterator[str]:
    left = kilobytes * 1000
    for part in as_list(RESOURCE_LIST, make_stream.resources(random.Random(1))):
        yield part
        left -= len(part)
        if left <= 0:
            return


def json_on_one_line(count: int) -> Iterator[str]:
    for number in range(count):
        ingress = {
            "apiVersion": "networking.k8s.io/v1beta1",
            "kind": "Ingress",
            "metadata": {"name": f"shop-{number}"},
            "spec": {"backend": {"serviceName": f"web-{number}", "servicePort": 80}},
        }
        yield json.dumps(ingress, separators=(",", ":"))


def json_list_on_one_line(count: int) -> Iterator[str]:
    yield '{"apiVersion":"v1","kind":"List","items":[' + ",".join(json_on_one_line(count)) + "]}"


def comments(mebibytes: int) -> Iterator[str]:
    for _ in range(mebibytes):
        yield ("#" * 1023 + "\n") * 1024


def nested(opening: str, depth: int) -> Iterator[str]:
    yield opening * depth


def aliases(levels: int, documents: int = 1) -> Iterator[str]:
    """Each level holds ten of the one before."""
    lines = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, levels + 1))
    yield ("---\na0: &a0 x\n" + "".join(lines)) * documents
