"""Applies `@triton.heuristics` and `@triton.autotune`, which add keywords to a launch."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpubook.compiler.triton.functions import is_a
from gpubook.errors import LaunchError


@dataclass(frozen=True)
class Tuning:
    """A launch that has come to an autotuner."""

    tuner: Any
    values: Sequence[object]
    keywords: Mapping[str, Any]

    @property
    def key(self) -> tuple[object, ...]:
        """Triton's own, so that its launches and ours share what either has found."""
        given = {name: value for name, value in self.named().items() if name in self.tuner.arg_names}
        types = (str(value.dtype) for value in given.values() if hasattr(value, "dtype"))
        keyed = (given[name] for name in self.tuner.keys if name in given)
        # Of arrays, only PyTorch's can be keys.
        keyed = (value if isinstance(value, Hashable) else np.shape(value) for value in keyed)
        return (*keyed, *types, *self.narrowed.items())

    @property
    def narrowed(self) -> dict[str, Any]:
        """The keywords that a configuration would set too. Only those that agree with them are tried."""
        tuned = {name for config in self.tuner.configs for name in config.all_kwargs()}
        return {name: value for name, value in self.keywords.items() if name in tuned}

    def named(self) -> dict[str, Any]:
        return {**dict(zip(self.tuner.arg_names, self.values, strict=False)), **self.keywords}

    def candidates(self) -> list[Any]:
        """What is left after the kernel's own pruning, and agrees with the launch's keywords."""
        tuner, self.tuner.nargs = self.tuner, dict(zip(self.tuner.arg_names, self.values, strict=False))
        try:
            configs = tuner.prune_configs(dict(self.keywords)) if len(tuner.configs) > 1 else tuner.configs
        finally:
            tuner.nargs = None
        agreeing = [
            config
            for config in configs
            if all(self.keywords.get(name, value) == value for name, value in config.all_kwargs().items())
        ]
        if not agreeing:
            given = ", ".join(f"{name}={value!r}" for name, value in self.narrowed.items())
            raise LaunchError(f"No configuration of {tuner.base_fn.__name__} has {given}.")
        return agreeing

    def with_config(self, config: Any) -> dict[str, Any]:
        """The keywords for the layers further in. The hook may change a descriptor's block shape."""
        if config.pre_hook:
            config.pre_hook(self.named() | config.all_kwargs())
        return {**self.keywords, **config.all_kwargs()}


Chooser = Callable[[Tuning], Any]


def resolve(
    function: Any, values: Sequence[object], keywords: Mapping[str, Any], choose: Chooser
) -> tuple[dict[str, Any], list[Any]]:
    """The keywords that reach the `jit` function, and the configurations that were chosen on the way."""
    keywords, chosen = dict(keywords), []
    while not is_a(function, "JITFunction"):
        if is_a(function, "Heuristics"):
            for name, rule in function.values.items():
                keywords[name] = rule({**dict(zip(function.arg_names, values, strict=False)), **keywords})
        else:
            tuning = Tuning(function, values, keywords)
            chosen.append(choose(tuning))
            keywords, function.best_config = tuning.with_config(chosen[-1]), chosen[-1]
        function = function.fn
    return keywords, chosen
