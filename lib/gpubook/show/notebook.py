"""Teaches a running IPython to show the library's plain data, to compile `%%cuda`, and to report errors."""

from collections.abc import Callable
from typing import Any

from gpubook.compiler.listing import Listing, Resources
from gpubook.emulator import Trace, WarpAccesses, WarpMasks, Watch
from gpubook.errors import DeviceError, Error, MissingRecording, NeedsNVRTC
from gpubook.gpu import device
from gpubook.gpu.timing import Timing
from gpubook.kernel import Kernel
from gpubook.measure.checks import Checked
from gpubook.measure.claims import Claim
from gpubook.measure.result import Result
from gpubook.models.curves import Unclear
from gpubook.show import code, magic, results
from gpubook.show.markup import Output
from gpubook.show.traces import accesses, annotated, masks

_NO_TRITON = (
    "This cell needs Triton, which exists only for Linux. Install it there with `pip install triton`."
)
PRESENTERS: dict[type, Callable[[Any], Output]] = {
    Kernel: code.present_kernel,
    Listing: code.present_listing,
    Resources: code.present_resources,
    Timing: results.present_timing,
    Result: results.present_result,
    Checked: results.present_check,
    Claim: results.present_claim,
    Trace: annotated.present_trace,
    WarpAccesses: accesses.present_accesses,
    WarpMasks: masks.present_masks,
}


def install(shell: Any) -> None:
    for kind in PRESENTERS:
        shell.display_formatter.mimebundle_formatter.for_type(kind, _bundle)
    shell.display_formatter.ipython_display_formatter.for_type(Watch, _step_through)
    shell.register_magic_function(lambda line, cell: magic.cuda(line, cell, shell.user_ns), "cell", "cuda")
    shell.set_custom_exc((Error, RuntimeError, MemoryError, ModuleNotFoundError), _report)
    shell.events.register("post_run_cell", _let_run_all_go_on)


def _bundle(value: Any) -> dict[str, str]:
    output = PRESENTERS[type(value)](value)
    return {"text/plain": output.text, "text/html": output._repr_html_()}


def _step_through(watch: Watch) -> None:
    from gpubook.show.widgets.stepper import Stepper  # ipywidgets is slow to load

    Stepper(watch)._ipython_display_()


def _report(
    shell: Any, kind: type, error: BaseException, traceback: Any, tb_offset: int | None = None
) -> None:
    """A reader's mistake gets its message, without a traceback through our library."""
    from IPython.display import display

    if isinstance(error, MissingRecording | NeedsNVRTC):
        display(results.present_gap(str(error)))
    elif _lacks_triton(error):
        display(results.present_gap(_NO_TRITON))
    elif isinstance(error, Unclear):  # another GPU's curve may have another shape, which is no mistake
        display(results.present_unclear(error))
    elif explanation := device.explain(error):  # a kernel's fault often surfaces later, in CuPy's own code
        shell.showtraceback((DeviceError, DeviceError(explanation), None), exception_only=True)
    else:
        shell.showtraceback((kind, error, traceback), exception_only=isinstance(error, Error))


def _let_run_all_go_on(outcome: Any) -> None:
    error = outcome and outcome.error_in_exec
    if isinstance(error, MissingRecording | NeedsNVRTC | Unclear) or _lacks_triton(error):
        outcome.error_in_exec = None


def _lacks_triton(error: object) -> bool:
    return isinstance(error, ModuleNotFoundError) and error.name == "triton"
