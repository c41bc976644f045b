"""Blanks out the host's part of a whole CUDA program. Line numbers stay as they are."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cached_property

from gpubook.compiler import outline, preprocessor
from gpubook.compiler.outline import Declaration
from gpubook.compiler.text import blank, only_code, without_comments

_KERNEL = "__global__"
_FOR_THE_GPU = {
    *(_KERNEL, "__device__", "__constant__", "__shared__", "__managed__"),
    *("C10_DEVICE", "C10_HOST_DEVICE", "CUTLASS_DEVICE", "CUTLASS_HOST_DEVICE", "CUTE_HOST_DEVICE"),
}
_DECLARES_TYPES = {"struct", "class", "typedef", "using", "constexpr", "enum"}
_LIBRARIES = {"cub", "cuda", "thrust", "nvcuda", "wmma", "cooperative_groups", "experimental", "cute"}
_STOOD_IN_FOR = {"std", "at", "c10", "torch"}
_HOST_TYPE = re.compile(r"\b(?:std\s*::\s*)(?:string|vector|map|\w*stream|chrono|cout|set|list)\b|<<<")
_PARAMETER = re.compile(r"[(,]\s*(?:\w+\s+)*\w+[\s*&]+(?:__restrict__\s+)?(\w+)\s*(?=[,)])")
_LOCAL = re.compile(r"\b(?:int|unsigned|long|float|double|bool|auto|size_t)\b[\s*&]*(\w+)\s*[=;\[]")

Edit = tuple[int, int, str]


class Files:
    """The files of one translation unit, by path. With `is_default_device`, none needs `__device__`."""

    def __init__(self, texts: Mapping[str, str], is_default_device: bool = False) -> None:
        self._texts, self._is_default_device = texts, is_default_device
        self._codes = {path: only_code(text) for path, text in texts.items()}
        bodies = preprocessor.macros(self._codes.values())
        self.macros = {name: words_in(body) for name, body in bodies.items()}
        whole = self._spelling({name for name, body in bodies.items() if re.search("[{;]", body)})
        attributes = self._spelling({"__align__", "__launch_bounds__"}) - whole
        statements = {name for name, body in bodies.items() if re.search(r"[{};][\s\\]*$", body)}
        self._brackets = {name for name in statements if bodies[name].count("{") != bodies[name].count("}")}
        self._marks, self._kernel_marks = self._spelling(_FOR_THE_GPU), self._spelling({_KERNEL})
        self._launchers = self._spelling({name for name, body in bodies.items() if "<<<" in body})
        self._paths = {
            declaration: path
            for path, code in self._codes.items()
            for declaration in outline.declarations(code, attributes, statements)
        }

    @cached_property
    def is_a_program(self) -> bool:
        """Whether it is sure to have been written for nvcc."""
        has_main = any(d.kind == "function" and d.names == ["main"] for d in self._paths)
        return has_main or any("<<<" in code for code in self._codes.values())

    @cached_property
    def has_host_functions(self) -> bool:
        functions = (d for d in self._paths if d.kind == "function" and not self._can_stay(d))
        return any(functions) or any(member for d in self._paths for member in self._host_members(d))

    @cached_property
    def kernels(self) -> list[Declaration]:
        return [d for d in self._paths if self._kernel_marks.intersection(d.head)]

    @cached_property
    def host_names(self) -> set[str]:
        """Of the functions and variables that are left out even if a kernel uses them."""
        found = [d for d in self._paths if not self._can_stay(d)]
        found += [member for d in self._paths for member in self._host_members(d)]
        return {name for declaration in found for name in declaration.names}

    def for_device(self, wanted: Set[str], only_kernel: str | None = None) -> dict[str, str]:
        """All that is marked for the GPU and all that is `wanted`, with what those refer to.

        With `only_kernel`, other device code stays only if that kernel needs it, or with "" if any does.
        """
        kept = self._reached([d for d in self._paths if self._is_root(d, only_kernel)], wanted)
        edits: dict[str, list[Edit]] = defaultdict(list)
        for declaration, path in self._paths.items():
            edits[path] += self._edits(declaration, path) if declaration in kept else [_dropped(declaration)]
        return {path: self._edited(path, edits[path]) for path in self._texts}

    def _spelling(self, words: Set[str]) -> set[str]:
        """These words, and the macros that expand to one of them."""
        users: dict[str, list[str]] = defaultdict(list)
        for name, body in self.macros.items():
            for word in body:
                users[word].append(name)
        found = list(words)
        for word in found:  # grows as it goes
            found += users.pop(word, ())
        return set(found)

    @cached_property
    def _computed_by_host(self) -> set[str]:
        """Constants that are more than numbers and macros, and so may not compile."""
        constants = (d for d in self._paths if d.kind == "variable" and "constexpr" not in d.head)
        plain = {"const", "static", *self.macros}
        return {n for d in constants if words_in(self._code(d)) - plain - {*d.head} for n in d.names}

    @cached_property
    def _namespaces(self) -> set[str]:
        """Those that device code can use."""
        own = {name for d in self._paths for name in (*d.scope, *d.names * (d.head[:1] == ["namespace"]))}
        return own | _LIBRARIES - {"thrust"} | _STOOD_IN_FOR

    def _code(self, declaration: Declaration, path: str | None = None) -> str:
        code = self._codes[self._paths[declaration] if path is None else path]
        return code[declaration.start : declaration.end]

    def _is_marked(self, declaration: Declaration) -> bool:
        return not self._marks.isdisjoint(declaration.head) or any(map(self._is_marked, declaration.members))

    def _is_root(self, declaration: Declaration, only_kernel: str | None) -> bool:
        head, names = declaration.head, declaration.names
        if declaration.kind == "macro" and head[0] in self._brackets:  # such as BEGIN_NAMESPACE
            return True
        if head[:2] == ["using", "namespace"]:
            return head[-1] in self._namespaces
        if _LIBRARIES.intersection(declaration.scope):  # it may specialize what only the library names
            return self._can_stay(declaration)
        if only_kernel is None or declaration.kind in ("variable", "macro") or "operator" in names:
            return self._is_marked(declaration)
        return bool(self._kernel_marks.intersection(head)) and only_kernel in ("", *names)

    def _can_stay(self, declaration: Declaration) -> bool:
        head = set(declaration.head)
        if self._is_marked(declaration) or declaration.kind == "class":
            return True
        if _HOST_TYPE.search(code := self._code(declaration)) or head & self._launchers:
            return False
        if declaration.kind == "macro":
            return any(self.macros.get(word, set()) & _DECLARES_TYPES for word in head)
        if declaration.kind == "function" and code.endswith("}"):
            return self._is_default_device or bool(head & {"constexpr", "consteval"})
        is_constant = "const" in head and not re.match(r"[^=(]*\*(?!\s*const\b)", code)
        is_forward = declaration.head[-2:-1] in (["struct"], ["class"])
        is_known = (
            is_forward or declaration.kind == "alias" or head & {"constexpr", "static_assert", "concept"}
        )
        return bool(self._is_default_device or is_constant or is_known)

    def _reached(self, roots: list[Declaration], wanted: Set[str]) -> set[Declaration]:
        by_name: dict[str, list[Declaration]] = defaultdict(list)
        declared = {name for d in self._paths for name in d.names}.union(self.macros)
        for declaration in filter(self._can_stay, self._paths):
            for name in self._known_by(declaration, declared):
                by_name[name].append(declaration)
        kept, seen = set(roots), set[str]()
        words = [*wanted, *(word for root in roots for word in self._uses(root))]
        for word in words:  # grows as it goes
            if word not in seen:
                seen.add(word)
                found = [declaration for declaration in by_name.get(word, ()) if declaration not in kept]
                kept.update(found)
                words += [*self.macros.get(word, ()), *(used for d in found for used in self._uses(d))]
        return kept

    def _known_by(self, declaration: Declaration, declared: set[str]) -> Iterable[str]:
        if "static_assert" in declaration.head:
            return words_in(self._code(declaration)) & declared
        if declaration.kind == "macro":
            inner = (self.macros.get(word, ()) for word in declaration.head)
            return words_in(self._code(declaration)).union(*inner) - _DECLARES_TYPES
        return () if declaration.head[:2] == ["using", "namespace"] else declaration.names

    def _uses(self, declaration: Declaration) -> set[str]:
        path = self._paths[declaration]
        letters = list(self._code(declaration))
        for start, end, _ in self._edits(declaration, path):
            letters[start - declaration.start : end - declaration.start] = " " * (end - start)
        code = "".join(letters)
        if declaration.kind != "function":
            return words_in(code)
        # A parameter or a local variable may well have the name of one of the host's constants.
        own = {*_PARAMETER.findall(code.partition("{")[0]), *_LOCAL.findall(code)}
        return words_in(code) - (own & self._computed_by_host)

    def _host_members(self, declaration: Declaration) -> Iterator[Declaration]:
        for member in declaration.members:
            stays = self._is_marked(member) or {"constexpr", "default", "delete", "static_assert"} & {
                *member.head
            }
            if member.kind == "function" and not (
                stays or self._is_default_device or "virtual" in member.head
            ):
                yield member
            else:
                yield from self._host_members(member)

    def _edits(self, declaration: Declaration, path: str) -> list[Edit]:
        """Of a declaration that stays. nvcc lets device code call a `constexpr` function of the host's."""
        edits = [_dropped(member) for member in self._host_members(declaration)]
        for part in declaration, *declaration.members:
            if part.kind == "function" and "constexpr" in part.head and not self._is_marked(part):
                code = self._code(part, path)
                at = part.start + code.index("constexpr")
                mark = "__device__ " if "__host__" in part.head else "__host__ __device__ "
                edits += [(at, at, mark)] * code.endswith("}")
        is_plain = not self._marks.union(["typedef", "const", "constexpr"]).intersection(declaration.head)
        if declaration.kind == "class" and is_plain and not self._is_default_device:
            # As in `struct S { ... } s;`
            edits.append(
                (declaration.start + self._code(declaration).rindex("}") + 1, declaration.end - 1, "")
            )
        return edits + self._in_place_of_constructors(declaration, path)

    def _in_place_of_constructors(self, declaration: Declaration, path: str) -> list[Edit]:
        """With none left, a kernel could make an object that is not set up as its author meant."""
        name = "".join(declaration.names[:1])
        made = [m for m in declaration.members if m.kind == "function" and m.names == [name]]
        made = [constructor for constructor in made if "~" not in self._code(constructor, path)[:9]]
        if not made or not set(self._host_members(declaration)).issuperset(made):
            return []
        is_empty = any(re.search(r"\(\s*\)\s*\{\s*\}$", self._code(each, path)) for each in made)
        text = f"__device__ {name}(struct gb_host_only*);" + f"{name}() = default;" * is_empty
        return [(made[0].start, made[0].start, text)]

    def _edited(self, path: str, edits: list[Edit]) -> str:
        """Directives stay, since an `#if` inside a declaration may end outside it."""
        text, code, bare = self._texts[path], self._codes[path], without_comments(self._texts[path])
        parts, done = [], 0
        for start, end, insertion in sorted(edits):
            parts += [text[done:start], insertion]
            done = start
            for directive in preprocessor.DIRECTIVE.finditer(code, start, end):
                if directive["word"] != "pragma" or "pack" in directive["rest"]:
                    parts += [blank(text[done : directive.start()]), bare[slice(*directive.span())]]
                    done = directive.end()
            parts.append(blank(text[done:end]))
            done = end
        return "".join([*parts, text[done:]])


def words_in(code: str) -> set[str]:
    return set(re.findall(r"\b[A-Za-z_]\w*", code))


def _dropped(declaration: Declaration) -> Edit:
    return declaration.start, declaration.end, ""
