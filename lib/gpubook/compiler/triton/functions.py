"""What Triton's decorators make of a function, and what else its code reads."""

import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any


def is_a(value: object, name: str) -> bool:
    """Whether it is of the class of Triton's that has this name. To ask loads nothing."""
    return "triton" in sys.modules and any(
        kind.__name__ == name and is_tritons(kind.__module__) for kind in type(value).__mro__
    )


def is_tritons(module: str) -> bool:
    return module.partition(".")[0] == "triton"


def layers(function: Any) -> list[Any]:
    """Its `autotune` and `heuristics` from the outermost in, and last the `jit` function itself."""
    is_wrapper = is_a(function, "Autotuner") or is_a(function, "Heuristics")
    return [function, *layers(function.fn)] if is_wrapper else [function]


def dependencies(*values: object) -> tuple[object, ...]:
    """The reader's functions among these, and all that they read now. A notebook may redefine any of it."""
    found: list[object] = []
    waiting = list(values)
    for value in waiting:  # grows as it goes
        if is_a(value, "constexpr"):
            found.append(repr(value))
            waiting.append(getattr(value, "value", None))
        elif is_a(value, "dtype") or isinstance(value, int | float | str):
            found.append(repr(value))
        elif isinstance(value, tuple):
            waiting += value
        elif is_a(value, "JITCallable") and not is_tritons(value.__module__):
            jitted: Any = value
            if (jitted.fn, jitted.src) not in found:
                found.append((jitted.fn, jitted.src))
                waiting += _outer_values(jitted.fn)
    return tuple(found)


def identity(value: Any, describe: Callable[[Any], object]) -> list[object] | None:
    """For a measurement's key. None unless it is a function, constant or configuration made with Triton."""
    if is_a(value, "Autotuner"):
        hooks = [getattr(value, hook) for hook in ("pre_hook", "post_hook") if is_given(value, hook)]
        pruning = [value.early_config_prune, value.perf_model, value.configs_top_k]
        resets = [value.reset_to_zero, value.restore_value]
        return ["autotune", describe([value.fn, value.configs, value.keys, pruning, resets, hooks])]
    if is_a(value, "Heuristics"):
        return ["heuristics", describe([value.fn, value.values])]
    if is_a(value, "Config"):
        return ["config", describe([value.all_kwargs(), value.pre_hook])]
    if is_a(value, "constexpr"):
        return ["constexpr", describe(value.value)]
    if is_a(value, "dtype"):
        return ["triton type", str(value)]
    if is_a(value, "JITCallable") and not is_tritons(value.__module__):
        # A key leaves annotations out, and here they decide what is compiled.
        declared = [
            [p.annotation, p.do_not_specialize, p.do_not_specialize_on_alignment]
            for p in getattr(value, "params", ())
        ]
        switches = [bool(getattr(value, switch, False)) for switch in ("debug", "noinline")]
        return ["triton", describe(value.fn), declared, switches]
    return None


def is_given(tuner: Any, hook: str) -> bool:
    """Otherwise the autotuner has a hook of its own, which works only on PyTorch's tensors."""
    return bool(getattr(tuner, f"user_defined_{hook}"))


def _outer_values(function: FunctionType) -> Iterator[object]:
    names = list(_names(function.__code__))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    for value in values + [cell.cell_contents for cell in function.__closure__ or ()]:
        if not isinstance(value, ModuleType):
            yield value
        elif not is_tritons(value.__name__):
            yield from (vars(value)[name] for name in names if name in vars(value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
