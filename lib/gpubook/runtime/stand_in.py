"""Completes host/stand_in.cpp with a function for each call that is served.

They take their types from CUDA's headers, so a wrong number of arguments or a wrong offset does not compile.
A call that is not served has no function, and so the linker names it before the program runs.
"""

from pathlib import Path

from gpubook.runtime.api import (  # noqa: F401
    allocations,
    arrays,
    copies,
    devices,
    graphs,
    kernels,
    properties,
    streams,
    tensor_maps,
    textures,
)
from gpubook.runtime.api.calls import HANDLERS, STRUCTS
from gpubook.runtime.builder.executable import StandIn
from gpubook.runtime.device.memory import MOST_BYTES

# By symbol: what each returns, and what a program calls it.
_TIMERS = {
    **{name: ("Word", name) for name in ("clock", "clock_gettime", "gettimeofday", "timespec_get", "time")},
    "_ZNSt6chrono3_V212steady_clock3nowEv": ("Word", "std::chrono"),
    "_ZNSt6chrono3_V212system_clock3nowEv": ("Word", "std::chrono"),
    "omp_get_wtime": ("double", "omp_get_wtime"),
}


def stand_in() -> StandIn:
    parts = [(Path(__file__).parent / "host" / "stand_in.cpp").read_text(encoding="utf-8"), 'extern "C" {']
    for name, handler in HANDLERS.items():
        numbers = range(len(handler.kinds))
        parameters = ", ".join(f"ARGUMENT({name}, {n})" for n in numbers)
        arguments = "".join(f", a{n}" for n in numbers)
        parts.append(
            f'RESULT({name}) {name}({parameters}) {{ return (RESULT({name}))call("{name}"{arguments}); }}'
        )
    parts += [f'TIMER({result}, {symbol}, "{name}")' for symbol, (result, name) in _TIMERS.items()]
    for struct in STRUCTS:
        for field, *_ in struct._fields_:
            parts.append(
                f"static_assert(offsetof({struct.__name__}, {field}) == {getattr(struct, field).offset});"
            )
    return StandIn("\n".join([*parts, _device_properties(), "}", ""]), tuple(_TIMERS))


def _device_properties() -> str:
    fields = {name: field for name, (_, field) in properties.ATTRIBUTES.items() if field}
    lines = [
        "cudaError_t cudaGetDeviceProperties(cudaDeviceProp* p, int device) {",
        "    int value;",
        "    if (auto error = cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, device)) return error;",
        f'    *p = {{"{properties.NAME}"}}, p->totalGlobalMem = {MOST_BYTES};',
        *(
            f"    cudaDeviceGetAttribute(&value, cudaDevAttr{name}, 0), p->{field} = value;"
            for name, field in (fields | properties.BY_ARCHITECTURE).items()
        ),
    ]
    return "\n".join([*lines, "    return cudaSuccess;", "}"])
