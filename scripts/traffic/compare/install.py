"""What a seeded site has besides its Ingresses: a ConfigMap, a controller, a second class, and CORS."""

from copy import deepcopy
from random import Random

from traffic.compare.generate import block_settings
from traffic.network import BALANCERS
from traffic.nginx.controller import CLASS
from traffic.nginx.ingress import PREFIX
from traffic.objects import Object, make

NAMESPACE = "ingress-nginx"
IMAGE = "registry.k8s.io/ingress-nginx/controller:v1.15.1"
OTHER_CLASS = "internal"
ORIGIN = "https://app.example.io"
# The oracle refuses no Ingress, so the controller must not either.
LENIENT = {"strict-validate-path-type": "false", "allow-snippet-annotations": "true", "annotations-risk-level": "Critical"}
GUARDS = [
    {"whitelist-source-range": "10.0.0.0/8, 127.0.0.1"},
    {"denylist-source-range": "10.1.0.0/16"},
    {"global-auth-url": "http://login.auth.svc.cluster.local:4180/verify"},
]


class Installer:
    def __init__(self, seed: int, may_guard: bool) -> None:
        """`may_guard` if the run has an implementation, without which any such setting would block every host."""
        self.random = Random(f"install {seed}")
        self.may_guard = may_guard

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def install(self, objects: list[Object]) -> list[Object]:
        ingresses = [obj for obj in objects if obj["kind"] == "Ingress"]
        for ingress in ingresses:
            if self.may_guard and self.chance(0.12):
                cors = {"enable-cors": "true"} | ({"cors-allow-origin": ORIGIN} if self.chance(0.6) else {})
                ingress["metadata"].setdefault("annotations", {}).update({PREFIX + key: value for key, value in cors.items()})
        match self.random.choice(["nothing", "settings", "controller", "two classes"]):
            case "nothing":
                return objects
            case "settings":
                return [*objects, make("v1", "ConfigMap", "ingress-nginx-controller", NAMESPACE, data=self.settings())]
            case "controller":
                return [*objects, *controller(CLASS, self.settings()), *self.intruders(ingresses, None)]
            case _:
                # The other's settings must not be taken for this one's.
                other = controller(OTHER_CLASS, LENIENT | {"whitelist-source-range": "192.168.0.0/16"})
                return [*other, *objects, *controller(CLASS, self.settings()), *self.intruders(ingresses, OTHER_CLASS)]

    def settings(self) -> dict[str, str]:
        settings = LENIENT | ({"ssl-redirect": "false"} if self.chance(0.2) else {})
        if self.may_guard and self.chance(0.4):
            settings |= self.random.choice(GUARDS)
        if self.may_guard:
            settings |= block_settings(self.random)
        if self.chance(0.5):
            settings |= {"use-forwarded-headers": "true", "proxy-real-ip-cidr": BALANCERS}
        return settings

    def intruders(self, ingresses: list[Object], class_name: str | None) -> list[Object]:
        """Older copies with no guard, which the controller does not serve, and which would take their paths if it did."""
        named = [obj for obj in ingresses if all(rule.get("host", "*")[0] != "*" for rule in obj["spec"].get("rules", [{}]))]
        copies = deepcopy(self.random.sample(named, min(2, len(named))))
        for copy in copies:
            metadata = copy["metadata"]
            metadata |= {"name": f"{metadata['name']}-copy", "creationTimestamp": "2019-01-01T00:00:00Z", "annotations": {}}
            copy["spec"] = {"rules": copy["spec"]["rules"]} | ({"ingressClassName": class_name} if class_name else {})
        return copies


def controller(class_name: str, settings: dict[str, str]) -> list[Object]:
    name, string = f"{class_name}-controller", f"k8s.io/ingress-{class_name}"
    arguments = [f"--controller-class={string}", f"--ingress-class={class_name}", f"--configmap={NAMESPACE}/{name}"]
    labels = {"app": name}
    pod = {"containers": [{"name": "controller", "image": IMAGE, "args": ["/nginx-ingress-controller", *arguments]}]}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return [
        make("networking.k8s.io/v1", "IngressClass", class_name, spec={"controller": string}),
        make("v1", "ConfigMap", name, NAMESPACE, data=settings),
        make("apps/v1", "Deployment", name, NAMESPACE, spec=spec),
    ]


def other_class_hosts(objects: list[Object]) -> set[str]:
    others = [obj for obj in objects if obj["kind"] == "Ingress" and obj["spec"].get("ingressClassName") == OTHER_CLASS]
    return {rule["host"] for ingress in others for rule in ingress["spec"]["rules"]}
