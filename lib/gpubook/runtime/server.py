"""Serves a running program's calls until it ends, and reports the first fault."""

import contextlib
import signal
from collections.abc import Callable

from gpubook.errors import Error, KernelFault, LaunchError
from gpubook.runtime.api import devices, streams
from gpubook.runtime.api.calls import HANDLERS
from gpubook.runtime.builder.executable import Executable
from gpubook.runtime.builder.toolchain import Toolchain
from gpubook.runtime.device.failures import Code, CudaError, Mistake
from gpubook.runtime.device.heap import HOST_POINTER, USE_AFTER_FREE
from gpubook.runtime.device.state import Device
from gpubook.runtime.host.places import Site
from gpubook.runtime.host.process import BadAddress, Call, Ended, Process

Say = Callable[[str | KernelFault], None]

# The faults that stop a kernel on a GPU too, at least under compute-sanitizer.
_KERNEL_CODES = {
    **dict.fromkeys(("Out-of-bounds access", HOST_POINTER, USE_AFTER_FREE), Code.ILLEGAL_ADDRESS),
    "Misaligned access": Code.MISALIGNED_ADDRESS,
    "Failed assert": Code.ASSERT,
    "Trap": Code.LAUNCH_FAILURE,
}
# A program that ignores its errors may loop for ever on results that never come.
_CALLS_AFTER_A_FAULT = 1000
_NEAR_NULL = 1 << 24


class Server:
    """After a fault for which CUDA has a code, the program goes on, so that its own checks can speak."""

    def __init__(
        self,
        tools: Toolchain,
        executable: Executable,
        process: Process,
        say: Say,
        traced: bool,
    ) -> None:
        self.device = Device(tools, executable, process, self._note, self._call_back, traced)
        self.fault: KernelFault | None = None
        self._process, self._say = process, say
        self._noted: set[str] = set()
        self._calls_left = _CALLS_AFTER_A_FAULT
        self._stack_top = 0
        self._has_read_time = False

    def serve(self) -> None:
        try:
            while True:
                self._answer(self._process.next_call())
        except Ended:
            self._at_the_end()
        except Error:
            with contextlib.suppress(Ended):
                self.device.launcher.flush()
                self._process.stop()
            raise

    def _call_back(self, function: int, *arguments: int) -> None:
        self._process.begin_callback(function, *arguments)
        while (call := self._process.next_call()).name:
            self._answer(call)

    def _answer(self, call: Call) -> None:
        device = self.device
        device.site, device.thread = Site(call.name, call.frames, device.places), call.thread
        self._calls_left -= bool(self.fault)
        if self._calls_left < 0:
            self._stop()
        try:
            result = self._result(call)
        except BadAddress as bad:
            result = self._fail(self._worded(self._bad_pointer(bad.address)), Code.INVALID_VALUE)
        except Mistake as mistake:
            result = self._fail(self._worded(mistake), mistake.code)
        except MemoryError:
            what = f"{_sentence(str(device.site))} is too large to emulate in this machine's memory"
            raise LaunchError(f"{what}. Use a smaller problem here.") from None
        except KernelFault as fault:
            device.launcher.flush()
            device.broken = self._fail(fault, _KERNEL_CODES.get(fault.kind))
            result = device.last_errors[call.thread] = Code.SUCCESS  # the host hears of it when it waits
        except CudaError as error:
            result = error.code
            if error.code is not Code.NOT_READY:  # which is a state, and no error
                device.last_errors[call.thread] = error.code
            if error.why and not self.fault:
                name = devices.error_text(device.tools, error.code).decode()
                self._note(f"{_sentence(str(device.site))} fails with {name}: {_clause(error.why)}.")
        self._process.finish_call(result)

    def _result(self, call: Call) -> int:
        device = self.device
        if handler := HANDLERS.get(call.name):
            if device.has_heard and not handler.always_answers:
                raise CudaError(device.broken)
            return handler(device, call.arguments) or 0
        numbers = [int.from_bytes(argument, "little") for argument in call.arguments]
        match call.name:
            case "start":
                device.image_base, self._stack_top, device.encoder = numbers
            case "configure":
                device.launch_sites.setdefault(call.thread, []).append(device.site)
            case "timer":
                name = self._process.string(*numbers)
                if name != "time" or self._has_read_time:  # read once, it seeds random numbers
                    streams.read_timer(device, name)
                self._has_read_time |= name == "time"
            case "signal":
                self._on_signal(*numbers)
        return 0

    def _on_signal(self, number: int, address: int) -> None:
        if number == signal.SIGFPE:
            raise Mistake("Crash on the host", "an integer is divided by zero")
        if number == signal.SIGILL:
            raise Mistake(
                "Crash on the host", "it runs an illegal instruction", "Does a function lack its `return`?"
            )
        allocation = self.device.memory.near(address)
        if not allocation:
            raise self._bad_address(address)
        deed = f"the host uses byte {address - allocation.base:,} of {allocation.name}"
        if allocation.freed:
            raise Mistake(USE_AFTER_FREE, f"{deed}, which has been freed", about=[allocation])
        if not allocation.is_on_host:
            advice = "Only a kernel can follow it. Copy with cudaMemcpy, or use cudaMallocManaged."
            raise Mistake(
                "Device pointer on the host", f"{deed}, which is on the device", advice, about=[allocation]
            )
        if not allocation.has_page_at(address):
            raise Mistake("Out-of-bounds access", f"{deed}, which lies outside it", about=[allocation])
        self.device.order.touch(allocation, address)

    def _bad_address(self, address: int) -> Mistake:
        if 0 < self._stack_top - address < 1 << 32:
            advice = (
                "A function's arrays must fit in a few MB. Put large ones in a std::vector, or use malloc."
            )
            return Mistake("Crash on the host", "the stack overflows", advice)
        pointer = (
            "a null or unset pointer" if address < _NEAR_NULL else "a pointer to memory that it does not have"
        )
        return Mistake("Crash on the host", f"the host follows {pointer} (a segmentation fault)")

    def _bad_pointer(self, address: int) -> Mistake:
        call, allocation = self.device.site.call, self.device.memory.near(address)
        if allocation and not allocation.is_on_host:
            what = f"{call} needs a place on the host, and is given one in {allocation.name}, on the device"
            advice = "To fill a pointer inside a struct on the device, fill a copy on the host and copy that."
            return Mistake("Device pointer on the host", what, advice, about=[allocation])
        advice = "Check its size, and that it was allocated." if "Memcpy" in call else "Is an & missing?"
        return Mistake(
            "Bad pointer", f"{call} is given a pointer to memory that the host does not have", advice
        )

    def _worded(self, mistake: Mistake, site: Site | None = None) -> KernelFault:
        site = site or self.device.site
        parts = [f"{mistake.title} at {site.place.words}: {mistake.what}.{site.quoted()}", mistake.advice]
        text = "\n".join(filter(None, [*parts, *map(str, mistake.about)]))
        return KernelFault(text, mistake.title, site.place.line)

    def _fail(self, fault: KernelFault, code: Code | None) -> Code:
        """A second fault most likely follows from the first, so it only stops the program."""
        if self.fault:
            self._stop()
        self._process.flush()
        self._report_unchecked()
        self._report(fault)
        if code is None:
            self._stop()
        assert code
        self.device.last_errors[self.device.thread] = code
        return code

    def _report(self, fault: KernelFault) -> None:
        self.fault = self.fault or fault
        self._say(fault)

    def _report_unchecked(self) -> None:
        for site, why in self.device.unchecked.values():
            advice = (
                "A launch returns nothing, and this kernel never ran. Check cudaGetLastError() after each."
            )
            what = f"{site.call} failed, and the program has not asked: {_clause(why)}"
            self._report(self._worded(Mistake("Unchecked launch failure", what, advice), site))
        self.device.unchecked.clear()

    def _at_the_end(self) -> None:
        if not self.fault:
            self._report_unchecked()
        if self.fault:
            return
        for allocation, (site, size) in self.device.short_copies.items():
            self._say(
                f"Warning: {site} copies {size:,} bytes, which is the number of elements of "
                f"{allocation.name}, and the rest is never copied back. Sizes are in bytes. {allocation}"
            )
        if self.device.launcher.printed:
            self._say(
                "Warning: what a kernel printed is lost, as on a GPU, since the program ended without "
                "waiting for it. Call cudaDeviceSynchronize() after the launch."
            )

    def _stop(self) -> None:
        self.device.launcher.flush()
        self._process.stop()
        raise Ended

    def _note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self._process.flush()
            self._say(text)


def _sentence(text: str) -> str:
    return text.replace("the ", "The ", 1) if text.startswith("the ") else text


def _clause(text: str) -> str:
    return (text[0].lower() + text[1:]).rstrip(".") if text else text
