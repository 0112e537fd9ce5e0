"""nginx's configuration as a tree. Words keep their quotes, so that nginx reads back what was written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

TOKEN = re.compile(r"""#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[;{}]|(?:\\.|\$\{|[^\s;{])+""")


class Malformed(Exception):
    pass


@dataclass
class Directive:
    name: str
    words: list[str]
    block: list["Directive"] | None = None

    def __str__(self) -> str:
        head = " ".join([self.name, *self.words])
        return f"{head};" if self.block is None else f"{head} {{\n{render(self.block)}\n}}"


def parse(text: str) -> list[Directive]:
    return read_block((token for token in TOKEN.findall(text) if token[0] != "#"), is_inner=False)


def read_block(tokens: Iterator[str], is_inner: bool) -> list[Directive]:
    directives: list[Directive] = []
    words: list[str] = []
    for token in tokens:
        if token not in (";", "{", "}"):
            words.append(token)
        elif token == "}" and is_inner and not words:
            return directives
        elif token == "}" or not words:
            raise Malformed(f"unexpected {token} after {' '.join(words) or 'a directive'}")
        else:
            directives.append(Directive(words[0], words[1:], read_block(tokens, True) if token == "{" else None))
            words = []
    if words or is_inner:
        raise Malformed("the text ends inside a directive")
    return directives


def render(directives: list[Directive]) -> str:
    return "\n".join(map(str, directives))


def quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unquote(word: str) -> str:
    return re.sub(r"""\\(["'\\])""", r"\1", word[1:-1] if word[0] in "\"'" else word)


def variable(header: str) -> str:
    return header.lower().replace("-", "_")
