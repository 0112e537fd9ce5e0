"""Inputs in which many things each concern many others."""

import json
from collections.abc import Iterable

from shapes import RESOURCE_LIST, as_list

RBAC = "rbac.authorization.k8s.io"


def manifest(api_version: str, kind: str, name: str, body: str) -> str:
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{body}"


def deployment(name: str, image: str = "example.com/app:1") -> str:
    body = f"""\
spec:
  replicas: 2
  selector:
    matchLabels: {{app: {name}}}
  template:
    metadata:
      labels: {{app: {name}}}
    spec:
      serviceAccountName: {name}
      containers:
      - name: main
        image: {image}
"""
    return manifest("apps/v1", "Deployment", name, body)


def ingress(name: str) -> str:
    body = f"""\
spec:
  rules:
  - host: {name}.example.com
    http:
      paths:
      - path: /
        backend:
          serviceName: {name}
          servicePort: 80
"""
    return manifest("networking.k8s.io/v1beta1", "Ingress", name, body)


def stream(objects: Iterable[str]) -> str:
    return "---\n".join(objects)


def resource_list(objects: Iterable[str], overlays: dict[str, object] | None = None) -> str:
    config = {"apiVersion": "lbfix.dev/v1", "kind": "LbFix", "metadata": {"name": "x"}, "spec": {"overlays": overlays}}
    head = RESOURCE_LIST + (f"functionConfig: {json.dumps(config)}\n" if overlays else "")
    return "".join(as_list(head, objects))


def ingress_list(size: int) -> str:
    """A ResourceList of `size` Ingresses that all change."""
    return resource_list(ingress(f"app-{i}") for i in range(size))


def patch_entries(size: int) -> str:
    """`size` Deployments, each with a patch entry of its own."""
    patch = {"spec": {"replicas": 3}}
    entries = [{"target": {"kind": "Deployment", "name": f"d-{i}"}, "mergePatch": patch} for i in range(size)]
    return resource_list((deployment(f"d-{i}") for i in range(size)), {"patch": entries})


def ytt_documents(size: int) -> str:
    """`size` Deployments, each with a ytt overlay of its own."""
    overlay = '#@overlay/match by=overlay.subset({"metadata": {"name": "d-%d"}})\n---\nspec:\n  replicas: 3\n'
    text = '#@ load("@ytt:overlay", "overlay")\n' + "".join(overlay % i for i in range(size))
    return resource_list((deployment(f"d-{i}") for i in range(size)), {"ytt": {"inline": text}})


def delete_keys(size: int) -> str:
    """A jsonPath that deletes the `size` keys of one map."""
    data = "data:\n" + "".join(f"  k{i}: v\n" for i in range(size))
    entry = {"target": {}, "jsonPath": "$.data.*", "delete": True}
    return resource_list([manifest("v1", "ConfigMap", "big", data)], {"patch": entry})


def group_bindings(size: int) -> str:
    """`size` roles bound to system:authenticated, and a fifth as many controllers."""
    objects = [deployment(f"nginx-{i}", "registry.k8s.io/ingress-nginx/controller:v1.9.4") for i in range(size // 5)]
    for i in range(size):
        rules = 'rules:\n- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}\n'
        binding = f"roleRef: {{apiGroup: {RBAC}, kind: ClusterRole, name: r-{i}}}\n"
        binding += "subjects:\n- {kind: Group, name: 'system:authenticated'}\n"
        objects.append(manifest(f"{RBAC}/v1", "ClusterRole", f"r-{i}", rules))
        objects.append(manifest(f"{RBAC}/v1", "ClusterRoleBinding", f"r-{i}", binding))
    return stream(objects)


def same_gateway(size: int) -> str:
    """One gateway rendered for `size` clusters into one stream."""
    service = "spec:\n  type: NodePort\n  externalTrafficPolicy: Local\n  selector: {app: gw}\n  ports: [{port: 80}]\n"
    scaler = "spec:\n  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gw}\n  maxReplicas: 5\n"
    gateway = [
        manifest("v1", "Service", "gw", service),
        deployment("gw", "docker.io/envoyproxy/envoy:v1.31.0"),
        manifest("autoscaling/v2", "HorizontalPodAutoscaler", "gw", scaler),
    ]
    return stream(gateway * size)


def hosts_to_move(size: int) -> str:
    """A ResourceList that asks for routes, with `size` Ingresses that each have a host and a certificate."""
    spec = """\
spec:
  ingressClassName: nginx
  tls: [{hosts: [HOST], secretName: HOST}]
  rules:
  - host: HOST
    http:
      paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]
"""
    hosts = (f"app-{i}.example.com" for i in range(size))
    ingresses = (manifest("networking.k8s.io/v1", "Ingress", host, spec.replace("HOST", host)) for host in hosts)
    return resource_list(ingresses, {"gateway-api": {"className": "edge"}})


def served_app(name: str) -> list[str]:
    """A Service, its pods and a policy on them. The policy opens the Service's port, not theirs."""
    ports = "[{port: 80, targetPort: 8080}]"
    policy = f"spec:\n  podSelector: {{matchLabels: {{app: {name}}}}}\n  ingress: [{{ports: [{{port: 80}}]}}]\n"
    return [
        manifest("v1", "Service", name, f"spec:\n  selector: {{app: {name}}}\n  ports: {ports}\n"),
        deployment(name),
        manifest("networking.k8s.io/v1", "NetworkPolicy", name, policy),
    ]


def routes(size: int) -> str:
    """`size` HTTPRoutes of one Gateway, each with a backend in another namespace and a grant for it there."""
    group = "gateway.networking.k8s.io"
    listener = "{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}"
    objects = [manifest(f"{group}/v1", "Gateway", "edge", f"  namespace: edge\nspec:\n  listeners: [{listener}]\n")]
    for name in (f"app-{i}" for i in range(size)):
        backend = f"{{name: {name}, namespace: default, port: 80}}"
        route = f"  namespace: edge\nspec:\n  parentRefs: [{{name: edge}}]\n  rules: [{{backendRefs: [{backend}]}}]\n"
        grant = f"  namespace: default\nspec:\n  from: [{{group: {group}, kind: HTTPRoute, namespace: edge}}]\n"
        grant += f"  to: [{{group: '', kind: Service, name: {name}}}]\n"
        objects.append(manifest(f"{group}/v1", "HTTPRoute", name, route))
        objects.append(manifest(f"{group}/v1beta1", "ReferenceGrant", name, grant))
        objects += served_app(name)
    return stream(objects)


def virtual_services(size: int) -> str:
    """`size` Istio Gateways, each with a VirtualService and a subset. A tenth have pods, and the rest select none."""
    version = "networking.istio.io/v1"
    objects = []
    for i in range(size):
        name = f"app-{i}"
        gateway = f"spec:\n  selector: {{app: gate-{i}}}\n  servers: [{{port: {{number: 80}}, hosts: ['*']}}]\n"
        route = f"spec:\n  gateways: [{name}]\n  http: [{{route: [{{destination: {{host: {name}, subset: v1}}}}]}}]\n"
        objects.append(manifest(version, "Gateway", name, gateway))
        objects.append(manifest(version, "VirtualService", name, route))
        objects.append(manifest(version, "DestinationRule", name, f"spec: {{host: {name}, subsets: [{{name: v2}}]}}\n"))
        if i % 10 == 0:
            objects.append(deployment(f"gate-{i}", "docker.io/istio/proxyv2:1.24.0") + "        args: [proxy, router]\n")
    return stream(objects)


def kustomization(size: int) -> str:
    """A kustomization with `size` outdated targets."""
    entry = """\
- target: {group: extensions, version: v1beta1, kind: Ingress, name: app-%d}
  patch: |
    - {op: replace, path: /spec/rules/0/host, value: example.com}
"""
    return "patches:\n" + "".join(entry % i for i in range(size))


def outdated_targets(count: int) -> tuple[str, str]:
    return ingress("app-0"), kustomization(count)


def old_workloads(count: int) -> str:
    return "".join(
        f"---\napiVersion: extensions/v1beta1\nkind: Deployment\nmetadata: {{name: app-{n}}}\nspec:\n  template:\n"
        f"    metadata: {{labels: {{app: app-{n}}}}}\n    spec: {{containers: [{{name: a, image: example.com/app-{n}}}]}}\n"
        for n in range(count)
    )


def image_entries(count: int) -> tuple[str, str]:
    entries = "".join(f"- {{name: example.com/app-{n}, newTag: '2'}}\n" for n in range(count))
    return old_workloads(count), f"images:\n{entries}"


def tree_patches(count: int) -> tuple[str, str]:
    patch = "'- {op: add, path: /spec/replicas, value: 2}'"
    entries = "".join(f"- {{target: {{group: extensions, name: app-{n}}}, patch: {patch}}}\n" for n in range(count))
    return old_workloads(count), f"patches:\n{entries}"


def replacements(count: int) -> tuple[str, str]:
    entries = "".join(
        f"- source: {{kind: Deployment, name: app-{n}}}\n"
        f"  targets: [{{select: {{name: app-{n}}}, fieldPaths: [spec.template.spec.containers.0.name]}}]\n"
        for n in range(count)
    )
    return old_workloads(count), f"replacements:\n{entries}"
