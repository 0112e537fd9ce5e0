"""An Ingress as ingress-nginx reads it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from traffic.nginx.controller import controller_of, is_on
from traffic.objects import Object, key_of, namespace_of

PREFIX = "nginx.ingress.kubernetes.io/"
HOSTLESS = "*"
# The annotation for which each setting of the controller is the default.
DEFAULTS = {name: name for name in ("whitelist-source-range", "denylist-source-range", "ssl-redirect", "proxy-body-size")}
GLOBAL_LOGIN = {f"global-{name}": name for name in ("auth-url", "auth-signin", "auth-response-headers", "auth-snippet")}
SNIPPETS = ("configuration-snippet", "server-snippet", "auth-snippet", "modsecurity-snippet", "stream-snippet")
# Of the annotations that the oracle reads. It does not tell the levels Medium and Low apart.
HIGH_RISK = ("auth-url", "auth-signin", "server-alias", "auth-tls-error-page", "auth-tls-match-cn")
VALID_TARGET = re.compile(r"[-.~/:$\w]*", re.ASCII)


@dataclass(frozen=True)
class Backend:
    """A port by name and the same port by number are two backends, which matters to canaries."""

    namespace: str
    service: str
    port: int | str


@dataclass(frozen=True)
class Path:
    host: str
    text: str
    is_exact: bool
    backend: Backend


@dataclass(eq=False)
class Ingress:
    namespace: str = ""
    annotations: dict[str, str] = field(default_factory=dict)
    spec: Object = field(default_factory=dict)
    name: str = ""

    def __getitem__(self, annotation: str) -> str:
        return self.annotations.get(PREFIX + annotation, "").strip()

    def flag(self, annotation: str, default: bool = False) -> bool:
        return is_on(self[annotation], default)

    def words(self, annotation: str) -> list[str]:
        return [word.strip() for word in self[annotation].split(",") if word.strip()]

    def hosts(self) -> list[str]:
        return [rule.get("host") or HOSTLESS for rule in self.spec.get("rules", [])]

    def paths(self) -> Iterator[Path]:
        for host, rule in zip(self.hosts(), self.spec.get("rules", []), strict=True):
            for path in rule.get("http", {}).get("paths", []):
                yield Path(host, path.get("path") or "/", path["pathType"] == "Exact", self.backend(path["backend"]))

    def default_backend(self) -> Backend | None:
        return self.backend(self.spec["defaultBackend"]) if "defaultBackend" in self.spec else None

    def backend(self, reference: Object) -> Backend:
        service = reference["service"]
        return Backend(self.namespace, service["name"], service["port"].get("number") or service["port"]["name"])


def oldest_first(objects: list[Object]) -> list[Ingress]:
    """On a tie, the last namespace/name comes first. One without a time is yet to be created, and so the youngest."""
    controller = controller_of(objects)
    found = sorted((obj for obj in objects if obj["kind"] == "Ingress" and controller.takes(obj)), key=key_of, reverse=True)
    found.sort(key=lambda obj: str(obj["metadata"].get("creationTimestamp") or "9999").replace(" ", "T")[:19])
    settings = controller.settings
    ingresses = [
        Ingress(namespace_of(obj), obj["metadata"].get("annotations") or {}, obj["spec"], obj["metadata"]["name"])
        for obj in found
    ]
    served = (ingress for ingress in ingresses if not is_too_risky(ingress, settings))
    return [with_defaults(without_ignored(ingress, settings), settings) for ingress in served]


def is_too_risky(ingress: Ingress, settings: dict[str, str]) -> bool:
    """The controller then ignores the whole Ingress."""
    level = settings.get("annotations-risk-level", "High").lower()
    refused = {"critical": (), "high": SNIPPETS}.get(level, SNIPPETS + HIGH_RISK)
    return any(PREFIX + name in ingress.annotations for name in refused)


def without_ignored(ingress: Ingress, settings: dict[str, str]) -> Ingress:
    """As when no webhook has refused the Ingress."""
    ignored = [] if is_on(settings.get("allow-snippet-annotations")) else list(SNIPPETS)
    if not VALID_TARGET.fullmatch(ingress["rewrite-target"]):
        ignored.append("rewrite-target")
    kept = {key: value for key, value in ingress.annotations.items() if key.removeprefix(PREFIX) not in ignored}
    return replace(ingress, annotations=kept)


def with_defaults(ingress: Ingress, settings: dict[str, str]) -> Ingress:
    follows_login = not ingress["auth-url"] and ingress.flag("enable-global-auth", default=True)
    names = DEFAULTS | (GLOBAL_LOGIN if follows_login else {})
    defaults = {PREFIX + names[key]: value for key, value in settings.items() if key in names}
    own = {key: value for key, value in ingress.annotations.items() if not (follows_login and key == PREFIX + "auth-snippet")}
    return replace(ingress, annotations=defaults | own)
