"""Cuts C++ text into its declarations, with no preprocessor and no knowledge of types."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, field

from gpubook.compiler.preprocessor import without_directives

_TOKEN = re.compile(r'\w+|"+|::|->|[=!<>]=|\S')
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_CLASS_KEYS = ("struct", "class", "union", "enum")
_LABELS = ("public", "private", "protected")
_ATTRIBUTES = {
    *("alignas", "decltype", "noexcept", "throw", "sizeof", "requires", "__align__", "__builtin_align__"),
    *("__attribute__", "__declspec", "__launch_bounds__", "__cluster_dims__", "__maxnreg__"),
}
_DEEPEST = 64


@dataclass(eq=False)
class Declaration:
    """`head` has its words outside all brackets, up to any `=`. `names` are those that it declares.

    `kind` is "function", "class", "alias", "variable", or "macro" for a macro that stands by itself.
    """

    start: int
    end: int
    scope: tuple[str, ...]
    kind: str = "variable"
    head: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    members: list["Declaration"] = field(default_factory=list)


def declarations(code: str, attributes: Set[str], statements: Set[str]) -> list[Declaration]:
    """Those at the level of namespaces, in `only_code`. From one that never ends, all is left out.

    Some macros are known to expand to `attributes`, and some to whole `statements`.
    """
    parser = _Parser(without_directives(code), attributes, statements)
    return list(parser.scope(0, len(parser.words) - 1, ()))


class _Parser:
    def __init__(self, code: str, attributes: Set[str], statements: Set[str]) -> None:
        self._code, self._attributes, self._statements = code, _ATTRIBUTES | attributes, statements
        self._tokens = list(_TOKEN.finditer(code))
        self.words = [*(token[0] for token in self._tokens), ""]
        self._closed_at: dict[int, int] = {}
        self._unclosed_until = 0  # no `<` before here needs another search
        opened: list[int] = []
        for at, word in enumerate(self.words):
            if word in _CLOSING:
                opened.append(at)
            elif opened and word == _CLOSING[self.words[opened[-1]]]:
                self._closed_at[opened.pop()] = at

    def scope(self, at: int, end: int, scope: tuple[str, ...]) -> Iterator[Declaration]:
        words = self.words
        while at < end and len(scope) < _DEEPEST:
            if words[at] in (";", "}") or (words[at] in _LABELS and words[at + 1] == ":"):
                at += 1 + (words[at] in _LABELS)
            elif (brace := self._namespace(at)) in self._closed_at:
                named = [w for w in words[at:brace] if w.isidentifier() and w not in ("inline", "namespace")]
                inner = (*scope, *([""] if words[at] == "extern" else named or [""]))
                yield from self.scope(brace + 1, self._closed_at[brace], inner)
                at = self._closed_at[brace] + 1
            else:
                found = Declaration(self._tokens[at].start(), 0, scope)
                if (last := self._read(found, at, end)) is None:
                    return
                found.names = [name for name in found.names if name not in (*_CLASS_KEYS, "const")]
                found.end, at = self._tokens[last].end(), last + 1
                yield found

    def _namespace(self, at: int) -> int:
        """The place of its opening brace, if a namespace or an `extern "C"` block starts here."""
        words = self.words
        at += words[at] == "inline"
        if words[at] == "extern" and words[at + 1].startswith('"'):
            at += 2
        elif words[at] == "namespace":
            while words[at].isidentifier() or words[at] == "::":
                at += 1
        else:
            return -1
        return at if words[at] == "{" else -1

    def _read(self, found: Declaration, first: int, end: int) -> int | None:
        """Fills it in, and returns the place of its last token."""
        words, at = self.words, first
        if words[at] in self._statements:
            found.kind, found.head = "macro", [words[at]]
            return self._closed_at.get(at + 1) if words[at + 1] == "(" else at
        name, is_value, is_after_colon = "", False, False
        while at < end:
            word, last = words[at], self._closed_at.get(at, at)
            if word in _CLOSING and last == at:
                return None
            if word in (";", ",", "=", "[", "{") and name and found.kind != "function" and not is_value:
                found.names += [name] * (not is_after_colon)
            if word == ";":
                return at
            if word == "{" and found.kind == "function" and not is_value:
                if not (is_after_colon and (words[at - 1].isidentifier() or words[at - 1] == ">")):
                    return last
            elif is_value:
                is_value = word != ","
            elif word == "=":
                is_value = True
                found.head += [w for w in words[at + 1 : at + 2] if w in ("default", "delete")]
            elif word == "{":
                self._body(found, at, last)
                is_after_colon = False
            elif word == ":":
                found.names += [name] * (found.kind != "function")
                is_after_colon = True
            elif word == "<":
                last = self._angles(at, end)
            elif word == "operator":
                last = self._operator(at, end)
                found.head.append(name := word)
            elif word == "(" and not is_after_colon:
                if at == first + 1 and self._stands_alone(first, last):
                    found.kind = "macro"
                    return last
                self._parentheses(found, name, at, last)
            elif word.isidentifier():
                found.head.append(word)
                name = name if word == "final" else word
                found.kind = "alias" if word in ("typedef", "using", "namespace") else found.kind
            at = last + 1
        return None

    def _body(self, found: Declaration, at: int, last: int) -> None:
        if "enum" in found.head:
            inside = range(at + 1, last)
            found.names += [self.words[i] for i in inside if self.words[i - 1] in ("{", ",")]
        elif set(found.head).intersection(_CLASS_KEYS):
            found.members = list(self.scope(at + 1, last, (*found.scope, "")))
        else:
            return
        found.kind = "class"

    def _parentheses(self, found: Declaration, name: str, at: int, last: int) -> None:
        words = self.words
        if words[at + 1] in ("*", "&") and name != "operator" and name not in self._attributes:
            found.names += [
                word for word in words[at:last] if word.isidentifier()
            ]  # as in `void (*name)(int)`
        elif words[at - 1] != ")" or name == "operator":
            is_attribute = name in self._attributes or words[at - 2] in _CLASS_KEYS
            if not is_attribute:
                found.names.append(name)
                found.kind = "function" if found.kind == "variable" else found.kind

    def _stands_alone(self, first: int, last: int) -> bool:
        """Whether `NAME(...)` is an unknown macro that needs no semicolon after it."""
        name, following = self.words[first], self.words[last + 1]
        if name in self._attributes or not name.isupper():
            return False
        gap = self._code[self._tokens[last].end() : self._tokens[last + 1].start()] if following else "\n"
        return following in (";", "}") or ("\n" in gap and following not in ("{", ":"))

    def _operator(self, at: int, end: int) -> int:
        """The last token of its name."""
        if self.words[at + 1] == "(":
            return self._closed_at.get(at + 1, at)
        while at + 1 < end and self.words[at + 1] not in ("(", ";"):
            at += 1
        return at

    def _angles(self, first: int, end: int) -> int:
        """The `>` that closes a template's arguments."""
        depth, at = 0, first
        while self._unclosed_until <= at < end and self.words[at] not in (";", "{"):
            depth += (self.words[at] == "<") - (self.words[at] == ">")
            if not depth:
                return at
            at = self._closed_at.get(at, at) + 1
        self._unclosed_until = max(self._unclosed_until, at)
        return first
