"""The library's dependencies that the page lacks. They can be imported, and any use of one is refused."""

import sys
from types import ModuleType
from typing import Any, NoReturn

from gpubook.errors import NotInstalled

_NAMES = "ml_dtypes platformdirs pygments pygments.lexers pygments.token pynvml soupsieve tqdm"
_INSTEAD = {"ml_dtypes": ' Make an array of such numbers with narrow(x, "bfloat16").'}


class _Absent(ModuleType):
    """A package, or anything in one."""

    def __getattr__(self, name: str) -> "_Absent":
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "dtype":  # NumPy is about to take it for a type
            self()
        return _Absent(f"{self.__name__}.{name}")

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise NotInstalled(explanation(self.__name__))

    def __repr__(self) -> str:
        return explanation(self.__name__)


def explanation(name: str) -> str:
    advice = _INSTEAD.get(name.partition(".")[0], " For more, run the notebook.")
    return f"The page has no `{name}`: it has NumPy, gpubook and most of Python's own library.{advice}"


def install() -> None:
    sys.modules.update({name: _Absent(name) for name in _NAMES.split()})
