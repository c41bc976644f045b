"""Carries `__cluster_dims__` from Clang's IR to the PTX.

Clang 21 ignores the attribute, so our header makes it an annotation, which every version keeps.
"""

import re

_METADATA = re.compile(r'^@([\w$.]+) = (.*)section "llvm\.metadata".*\n', re.M)
_ANNOTATION = re.compile(r'\{ ptr @"?([\w$.]+)"?, [^{}]*@(\.args[\w.]*)[^{}]*\}')


def extract(ir: str) -> tuple[str, dict[str, str]]:
    """The IR without its annotations, and the dimensions of each kernel that has them, as in "2, 1"."""
    values = dict(_METADATA.findall(ir))
    annotated = _ANNOTATION.findall(values.get("llvm.global.annotations", ""))
    dimensions = {kernel: ", ".join(re.findall(r"i\d+ (\d+)", values[name])) for kernel, name in annotated}
    return _METADATA.sub("", ir), dimensions


def declare(ptx: str, dimensions: dict[str, str]) -> str:
    for kernel, sizes in dimensions.items():
        ptx = re.sub(rf"(\.entry {re.escape(kernel)}\([^)]*\))", rf"\1\n.reqnctapercluster {sizes}", ptx)
    return ptx
