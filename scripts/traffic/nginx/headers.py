"""Says with nginx's own directives what the headers-more module and the controller's Lua do to headers.

Two made-up directives stand for the Lua, whose filter runs before the module's: `lua_set_header NAME VALUE` and
`lua_add_header NAME VALUE`. The module's conditions and wildcards are left in place, so nginx refuses them.

A block that has an `add_header` inherits none. That must hold only for those that the template and the snippets have,
so each block is given its whole list.
"""

from dataclasses import dataclass, field

from traffic.nginx.syntax import Directive, quote, unquote, variable

OF_ANSWERS = ("more_set_headers", "more_clear_headers")
OF_REQUESTS = ("more_set_input_headers", "more_clear_input_headers")
NATIVE = ("add_header", "proxy_hide_header")
OF_LUA = ("lua_set_header", "lua_add_header")


@dataclass
class Headers:
    """What is in force in one block. An empty value removes a header."""

    added: list[Directive] = field(default_factory=list)
    hidden: list[Directive] = field(default_factory=list)
    of_lua: list[Directive] = field(default_factory=list)
    answer: dict[str, str] = field(default_factory=dict)
    request: dict[str, str] = field(default_factory=dict)

    def within(self, block: list[Directive]) -> "Headers":
        return Headers(
            named(block, "add_header") or self.added,
            named(block, "proxy_hide_header") or self.hidden,
            named(block, *OF_LUA) or self.of_lua,
            self.answer | settings(named(block, *OF_ANSWERS)),
            self.request | settings(named(block, *OF_REQUESTS)),
        )

    def replaced(self) -> dict[str, str]:
        by_lua = (each.words for each in named(self.of_lua, "lua_set_header"))
        return {name.lower(): unquote(value) for name, value in by_lua} | self.answer


def named(block: list[Directive], *names: str) -> list[Directive]:
    return [directive for directive in block if directive.name in names]


def settings(directives: list[Directive]) -> dict[str, str]:
    found = {}
    for directive in directives:
        for word in directive.words:
            name, _, value = unquote(word).partition(":")
            found[name.strip().lower()] = "" if "clear" in directive.name else value.strip()
    return found


def is_stood_in_for(directive: Directive) -> bool:
    if directive.name in OF_ANSWERS + OF_REQUESTS:
        return not any(name.startswith("-") or name.endswith("*") for name in settings([directive]))
    return directive.name in NATIVE + OF_LUA


def stand_in(config: list[Directive]) -> None:
    for http in named(config, "http"):
        for server in named(http.block or [], "server"):
            rewrite_block(server, Headers())


def rewrite_block(parent: Directive, outer: Headers) -> None:
    """For a server or a location."""
    block = parent.block or []
    headers = outer.within(block)
    conditions = named(block, "if") if parent.name == "location" else []
    # An `if` cannot hide the backend's header. Its location does, and puts it back.
    conditional = settings([each for inner in conditions for each in named(inner.block or [], *OF_ANSWERS)])
    put_back = {name: f"$upstream_http_{variable(name)}" for name in conditional}
    for inner in named(block, "location"):
        rewrite_block(inner, headers)
    for inner in conditions:
        own = inner.block or []
        kept = [each for each in own if each.name in OF_REQUESTS or not is_stood_in_for(each)]
        inner.block = kept + additions(headers.within(own), put_back)
    parent.block = [each for each in block if not is_stood_in_for(each)] + additions(headers, put_back) + headers.hidden
    module = "grpc" if named(block, "grpc_pass") else "proxy"
    parent.block += [Directive(f"{module}_hide_header", [name]) for name in put_back | headers.replaced()]
    if named(block, f"{module}_pass"):
        taken = {unquote(each.words[0]).lower() for each in named(block, f"{module}_set_header")}
        changed = ([name, quote(value)] for name, value in headers.request.items() if name not in taken)
        parent.block += [Directive(f"{module}_set_header", words) for words in changed]


def additions(headers: Headers, put_back: dict[str, str]) -> list[Directive]:
    pairs = [[name, quote(value)] for name, value in (put_back | headers.replaced()).items()]
    pairs += [each.words for each in named(headers.of_lua, "lua_add_header")]
    return [Directive("add_header", [*pair, "always"]) for pair in pairs] + headers.added
