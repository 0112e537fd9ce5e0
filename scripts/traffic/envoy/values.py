"""Small values, as Envoy Gateway reads them and as Envoy wants them."""

import ipaddress
import re

from traffic.envoy.fields import Unmodelled
from traffic.envoy.store import Invalid
from traffic.objects import Object

SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
BYTES = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}
HEADER_VALUE = re.compile(r"[!-~]+([\t ][!-~]+)*")


def typed(message: str, **fields: object) -> Object:
    return {"@type": f"type.googleapis.com/envoy.{message}", **fields}


def extension(name: str, message: str, **fields: object) -> Object:
    return {"name": name, "typed_config": typed(f"extensions.{message}", **fields)}


def present(**fields: object) -> Object:
    return {name: value for name, value in fields.items() if value is not None}


def seconds(text: str) -> float:
    if not re.fullmatch(r"(\d{1,5}(h|ms|m|s)){1,4}", text):
        raise Unmodelled(f"the CRDs refuse the duration {text}")
    return sum(int(count) * SECONDS[unit] for count, unit in re.findall(r"(\d+)(h|ms|m|s)", text))


def duration(text: str | None) -> str | None:
    return None if text is None else f"{seconds(text):.3f}s"


def size(quantity: str | int) -> int:
    parts = re.fullmatch(r"(\d+)(|k|[MG]|[KMG]i)", str(quantity))
    if not parts:
        raise Unmodelled(f"the translator does not model the quantity {quantity}")
    count = int(parts[1]) * BYTES[parts[2]]
    if count >= 2**32:
        raise Invalid(f"{quantity} is more than Envoy can count")
    return count


def address_range(text: str) -> Object:
    if not re.search(r"/\d+$", text):
        raise Invalid(f"{text} has no prefix length")
    try:
        network = ipaddress.ip_network(text, strict=False)
    except ValueError as error:
        raise Invalid(str(error)) from error
    return {"address_prefix": str(network.network_address), "prefix_len": network.prefixlen}


def regex(text: str) -> Object:
    """Knows the common faults. Envoy does not start on another, where Envoy Gateway would drop the rule."""
    tokens = re.findall(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\(\?<?[=!]|\(\?>|[*+?]\+|.", text)
    if any(re.fullmatch(r"\\[1-9ZhKG]|\(\?.+|[*+?]\+", token) for token in tokens):
        raise Invalid(f"{text} is not RE2")
    try:
        re.compile(re.sub(r"\\.|\(\?[a-zA-Z]+\)", "x", text))  # Escapes and flags differ between the two.
    except re.error as error:
        if re.match(r"nothing to repeat|multiple repeat|missing \)|unbalanced|unterminated", error.msg):
            raise Invalid(f"{text}: {error.msg}") from error
    return {"regex": text}


def new_headers(modifier: Object) -> list[Object]:
    """The values go to Envoy as they are, so `%` starts a variable."""
    actions = {"add": "APPEND_IF_EXISTS_OR_ADD", "set": "OVERWRITE_IF_EXISTS_OR_ADD"}
    return [
        {"header": {"key": header["name"], "value": header["value"]}, "append_action": action}
        for verb, action in actions.items()
        for header in modifier.get(verb, [])
    ]


def checked_headers(modifier: Object) -> list[Object]:
    """Only the first mention of a name counts (gatewayapi/filters.go)."""
    by_name: dict[str, Object] = {}
    for option in new_headers(modifier):
        header = option["header"]
        if not HEADER_VALUE.fullmatch(header["value"]):
            raise Invalid(f"the header {header['key']} cannot be {header['value']!r}")
        by_name.setdefault(header["key"].lower(), option)
    return list(by_name.values())
