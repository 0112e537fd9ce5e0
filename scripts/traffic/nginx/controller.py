"""The controller of the class nginx: which Ingresses it takes, and its settings (internal/ingress/controller/store)."""

from dataclasses import dataclass

from traffic.objects import Object, key_of

CLASS = "nginx"
USUAL_STRING = "k8s.io/ingress-nginx"
USUAL_CONFIG_MAP = "ingress-nginx/ingress-nginx-controller"
# A site without the ConfigMap does not say what its controller allows, so its snippets are taken to work.
UNKNOWN_SETTINGS = {"allow-snippet-annotations": "true", "annotations-risk-level": "Critical"}


@dataclass
class Controller:
    settings: dict[str, str]
    flags: dict[str, str] | None  # None if the site has no such workload. Every Ingress is then taken.

    def takes(self, ingress: Object) -> bool:
        name = ingress["spec"].get("ingressClassName")
        return self.flags is None or name == CLASS or (not name and "watch-ingress-without-class" in self.flags)


def is_on(value: str | None, default: bool = False) -> bool:
    """As Go reads a boolean."""
    if value in ("1", "t", "T", "true", "True", "TRUE"):
        return True
    return default and value not in ("0", "f", "F", "false", "False", "FALSE")


def flags_of(deployment: Object) -> dict[str, str]:
    arguments = deployment["spec"]["template"]["spec"]["containers"][0].get("args", [])
    return {name: value for name, _, value in (each.removeprefix("--").partition("=") for each in arguments)}


def controller_of(objects: list[Object]) -> Controller:
    classes = [obj for obj in objects if obj["kind"] == "IngressClass" and obj["metadata"]["name"] == CLASS]
    strings = [each["spec"]["controller"] for each in classes] or [USUAL_STRING]
    candidates = [flags_of(obj) for obj in objects if obj["kind"] == "Deployment"]
    serving = [each for each in candidates if "configmap" in each and each.get("controller-class", USUAL_STRING) in strings]
    flags = serving[0] if serving else None
    name = (flags or {}).get("configmap", USUAL_CONFIG_MAP)
    config = next((obj for obj in objects if obj["kind"] == "ConfigMap" and key_of(obj) == name), {})
    return Controller((config.get("data") or {}) if config else UNKNOWN_SETTINGS, flags)
