"""The HTTP filters of one connection manager, in Envoy Gateway's order (xds/httpfilters.go)."""

from traffic.envoy.values import extension, typed
from traffic.objects import Object

ORDER = [
    "custom_response",
    "cors",
    "header_mutation",
    "ext_authz",
    "basic_auth",
    "buffer",
    "rbac",
    "local_ratelimit",
    "compressor",
]
ENABLED = typed("config.route.v3.FilterConfig", config={})


class Chain:
    def __init__(self) -> None:
        self.filters: dict[str, Object] = {}

    def add(self, kind: str, message: str, owner: str = "", is_disabled: bool = False, **fields: object) -> str:
        """Returns the name by which a route configures it. The first filter of a name stays."""
        name = f"{kind}/{owner}"
        added = extension(name, f"filters.http.{kind}.v3.{message}", **fields) | {"disabled": is_disabled}
        self.filters.setdefault(name, added)
        return name

    def ordered(self) -> list[Object]:
        names = sorted(self.filters, key=lambda name: ORDER.index(name.partition("/")[0]))
        router = extension("router", "filters.http.router.v3.Router", suppress_envoy_headers=True)
        return [*(self.filters[name] for name in names), router]


def per_route(kind: str, message: str, **fields: object) -> Object:
    return typed(f"extensions.filters.http.{kind}.v3.{message}", **fields)


def predicate(message: str, **test: object) -> Object:
    return {"single_predicate": {"input": {"name": "input", "typed_config": typed(message)}, **test}}
