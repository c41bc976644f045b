"""Graphs, captured from streams or built a node at a time."""

from dataclasses import dataclass

from gpubook.runtime.api import arrays, kernels, streams
from gpubook.runtime.api.calls import accepts, cudaKernelNodeParams, cudaMemsetParams, serves
from gpubook.runtime.device import transfers
from gpubook.runtime.device.failures import Code, CudaError
from gpubook.runtime.device.graphs import Capture, Graph, Job, Node
from gpubook.runtime.device.state import Device
from gpubook.runtime.device.transfers import Side

_RELAXED = 2  # of cudaStreamCaptureMode

accepts(cudaGraphUpload=2)


@dataclass
class Instance:
    """A graph as it was when instantiated. `copies` leads from the program's nodes to its own."""

    graph: Graph
    copies: dict[Node, Node]

    @staticmethod
    def of(graph: Graph) -> "Instance":
        copies = graph.copies()
        return Instance(graph.of(copies), copies)


@serves("cudaStreamBeginCapture")
def begin_capture(device: Device, handle: int, mode: int) -> None:
    stream = device.stream(handle)
    if stream is device.order.default:
        raise CudaError(Code.CAPTURE_UNSUPPORTED, "the default stream cannot be captured")
    if stream in device.captures:
        raise CudaError(Code.ILLEGAL_STATE, "the stream is being captured already")
    device.captures[stream] = Capture(stream, {stream: []}, None if mode == _RELAXED else device.thread)


@serves("cudaStreamEndCapture")
def end_capture(device: Device, handle: int, answer: int) -> None:
    stream = device.stream(handle)
    device.process.put(answer, "Q", 0)
    if not (capture := device.captures.get(stream)) or capture.origin is not stream:
        raise CudaError(Code.ILLEGAL_STATE, "no capture began in this stream")
    for member in capture.tails:
        del device.captures[member]
    if not capture.is_valid:
        raise CudaError(Code.CAPTURE_INVALIDATED, "an earlier call has spoiled the capture")
    joined = set(capture.tails[stream])
    for node in reversed(capture.graph.in_order()):
        joined.update(capture.graph.dependencies[node] if node in joined else ())
    if len(joined) < len(capture.graph.dependencies):
        raise CudaError(Code.CAPTURE_UNJOINED, "this stream has not waited for all that joined the capture")
    device.process.put(answer, "Q", device.add(capture.graph))


@serves("cudaStreamIsCapturing")
def is_capturing(device: Device, stream: int, answer: int) -> None:
    capture = device.captures.get(device.stream(stream))
    device.process.put(answer, "i", 0 if not capture else 1 if capture.is_valid else 2)


@serves("cudaGraphCreate")
def create(device: Device, answer: int, _: int) -> None:
    device.process.put(answer, "Q", device.add(Graph()))


@serves("cudaGraphClone")
def clone(device: Device, answer: int, graph: int) -> None:
    device.process.put(answer, "Q", device.add(Instance.of(device.get(Graph, graph)).graph))


@serves("cudaGraphDestroy", "cudaGraphExecDestroy")
def destroy(device: Device, handle: int) -> None:
    device.remove(Instance if "Exec" in device.site.call else Graph, handle)


@serves("cudaGraphInstantiate", "cudaGraphInstantiateWithFlags")
def instantiate(device: Device, answer: int, graph: int, _: int) -> None:
    device.process.put(answer, "Q", device.add(Instance.of(device.get(Graph, graph))))


@serves("cudaGraphExecUpdate")
def update(device: Device, handle: int, graph: int, answer: int) -> None:
    instance, fresh = device.get(Instance, handle), Instance.of(device.get(Graph, graph))
    has_changed = len(fresh.copies) != len(instance.copies)
    device.process.put(answer, "i2Q", 2 * has_changed, 0, 0)
    if has_changed:
        raise CudaError(Code.GRAPH_UPDATE_FAILURE)
    instance.graph, instance.copies = fresh.graph, fresh.copies


@serves("cudaGraphLaunch")
def launch(device: Device, instance: int, stream: int) -> None:
    device.submit(device.stream(stream), device.get(Instance, instance).graph)


@serves("cudaGraphGetNodes")
def get_nodes(device: Device, graph: int, answer: int, count: int) -> None:
    nodes = list(device.get(Graph, graph).dependencies)
    if answer:
        nodes = nodes[: device.process.words(count, 1)[0]]
        device.process.put(answer, f"{len(nodes)}Q", *(_handle(device, node) for node in nodes))
    device.process.put(count, "Q", len(nodes))


def _handle(device: Device, node: Node) -> int:
    node.handle = node.handle or device.add(node)
    return node.handle


def _nodes(device: Device, graph: Graph, handles: int, count: int) -> list[Node]:
    nodes = [device.get(Node, handle) for handle in device.process.words(handles, count)]
    if not all(node in graph.dependencies for node in nodes):
        raise CudaError(Code.INVALID_VALUE, "one of the nodes is of another graph")
    return nodes


@serves("cudaGraphAddDependencies")
def add_dependencies(device: Device, handle: int, earlier: int, later: int, _: int, count: int) -> None:
    graph = device.get(Graph, handle)
    for first, second in zip(*(_nodes(device, graph, side, count) for side in (earlier, later)), strict=True):
        graph.dependencies[second].append(first)


def _kernel_job(device: Device, parameters: int) -> Job:
    given = device.process.get(cudaKernelNodeParams, parameters)
    return kernels.prepare(
        device, given.func, given.gridDim, given.blockDim, given.kernelParams, given.sharedMemBytes
    )


def _job(device: Device, parameters: int) -> Job | Graph | None:
    match device.site.call.removeprefix("cudaGraphAdd"):
        case "KernelNode":
            return _kernel_job(device, parameters)
        case "MemcpyNode":
            return transfers.copy(device, *arrays.read_3d(device, parameters))[0]
        case "MemsetNode":
            given = device.process.get(cudaMemsetParams, parameters)
            if given.elementSize not in (1, 2, 4):
                raise CudaError(Code.INVALID_VALUE, "its elements must have 1, 2 or 4 bytes")
            extent = given.width * given.elementSize, given.height, 1
            pattern = given.value.to_bytes(4, "little")[: given.elementSize]
            return transfers.fill(device, Side(given.dst, given.pitch), extent, pattern)[0]
        case "HostNode":
            return streams.callback(device, *device.process.words(parameters, 2))
        case "ChildGraphNode":
            return Instance.of(device.get(Graph, parameters)).graph
    return None


def _add(device: Device, answer: int, handle: int, after: int, count: int, job: Job | Graph | None) -> None:
    graph = device.get(Graph, handle)
    device.process.put(
        answer, "Q", _handle(device, graph.add(job, device.site, _nodes(device, graph, after, count)))
    )


@serves(
    *(f"cudaGraphAdd{kind}Node" for kind in ("Kernel", "Memcpy", "Memset", "Host", "ChildGraph")),
    "cudaGraphAddEmptyNode/4",
)
def add_node(device: Device, answer: int, graph: int, after: int, count: int, parameters: int = 0) -> None:
    _add(device, answer, graph, after, count, _job(device, parameters))


@serves("cudaGraphAddMemcpyNode1D")
def add_copy(
    device: Device,
    answer: int,
    graph: int,
    after: int,
    count: int,
    target: int,
    source: int,
    size: int,
    kind: int,
) -> None:
    job, _, _ = transfers.copy(device, Side(target), Side(source), (size, 1, 1), kind)
    _add(device, answer, graph, after, count, job)


@serves("cudaGraphKernelNodeSetParams")
def set_kernel(device: Device, node: int, parameters: int) -> None:
    device.get(Node, node).job = _kernel_job(device, parameters)


@serves("cudaGraphExecKernelNodeSetParams")
def set_instances_kernel(device: Device, instance: int, node: int, parameters: int) -> None:
    if not (copy := device.get(Instance, instance).copies.get(device.get(Node, node))):
        raise CudaError(Code.INVALID_VALUE, "the node is of another graph")
    copy.job = _kernel_job(device, parameters)
