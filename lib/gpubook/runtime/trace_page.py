"""The page that `--trace` writes: each kernel's source, with what every line did."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

from gpubook.errors import Error, KernelFault
from gpubook.runtime.device.launcher import Traced
from gpubook.show import pages
from gpubook.show.traces.annotated import present_trace
from gpubook.text import printable


def write(path: Path, program: str, traces: Iterable[Traced], fault: KernelFault | None) -> None:
    sections = [_section(traced) for traced in traces]
    if fault:
        sections.insert(0, f"<h2>The run stopped at a fault</h2><pre>{escape(str(fault))}</pre>")
    main = f"<h1>{escape(program)}, traced</h1>" + ("".join(sections) or "<p>No kernel ran.</p>")
    page = pages.document(
        f"{program}, traced", main, [pages.REPORT_STYLES, Path(__file__).with_name("trace_page.css")]
    )
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise Error(f"{printable(str(path))} cannot be written: {error.strerror}.") from None


def _section(traced: Traced) -> str:
    kernel = traced.launch.kernel
    home = f"In {kernel.file.name}." if kernel.own_file else "A library's kernel."
    which = f" It is the largest of {traced.launches:,} launches." * (traced.launches > 1)
    launch, place = escape(str(traced.launch)), escape(traced.site.place.words)
    return (
        f"<section><h2>{escape(kernel.name)}</h2><p>{escape(home)} These are the counts of "
        f"<code>{launch}</code>, launched at {place}.{which}</p>"
        f"{present_trace(traced.trace)._repr_html_()}</section>"
    )
