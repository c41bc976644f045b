"""Work that is recorded now and done later: CUDA's graphs."""

import graphlib
from collections.abc import Callable
from dataclasses import dataclass, field

from gpubook.runtime.device.failures import Code, CudaError
from gpubook.runtime.device.streams import Stream, Work
from gpubook.runtime.host.places import Site

Job = Callable[[Work], None]


@dataclass(eq=False)
class Node:
    """Each has a stream to itself, so that only its dependencies order it."""

    job: "Job | Graph | None"
    site: Site
    stream: Stream = field(default_factory=lambda: Stream(is_blocking=False))
    handle: int = 0


@dataclass(eq=False)
class Graph:
    dependencies: dict[Node, list[Node]] = field(default_factory=dict)

    def add(self, job: "Job | Graph | None", site: Site, after: list[Node]) -> Node:
        node = Node(job, site)
        self.dependencies[node] = list(after)
        return node

    def in_order(self) -> list[Node]:
        try:
            return list(graphlib.TopologicalSorter(self.dependencies).static_order())
        except graphlib.CycleError:
            raise CudaError(Code.INVALID_VALUE, "the graph's dependencies form a cycle") from None

    def copies(self) -> dict[Node, Node]:
        return {node: Node(node.job, node.site) for node in self.in_order()}

    def of(self, copies: dict[Node, Node]) -> "Graph":
        return Graph({copies[node]: [copies[n] for n in after] for node, after in self.dependencies.items()})


@dataclass(eq=False)
class Capture:
    """`tails` has, for each stream that takes part, the nodes that its next work must follow.

    `thread` is the one that may not allocate meanwhile, or None in the relaxed mode.
    """

    origin: Stream
    tails: dict[Stream, list[Node]]
    thread: int | None
    graph: Graph = field(default_factory=Graph)
    is_valid: bool = True
