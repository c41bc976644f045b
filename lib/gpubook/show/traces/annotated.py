"""The kernel's source, with what each line did to memory written under it."""

import textwrap
from html import escape

from gpubook.emulator.counters.traffic import SECTOR_BYTES
from gpubook.emulator.trace import Counts, Trace
from gpubook.show import markup
from gpubook.show.traces.drawing import EMULATED, MONOSPACE, source_line
from gpubook.show.units import counted

_LONGEST_IDLE_RUN = 4
_FEW_LANES = 24
_CELL = "padding:0 .5em;vertical-align:top;border:none;white-space:nowrap;"

# Some text, and whether what it tells of is wasteful.
Words = tuple[str, bool]


def present_trace(trace: Trace) -> markup.Output:
    ruled = f"{_CELL}border-bottom:{markup.RULE};text-align:"
    header = "".join(
        f'<th style="{ruled}{side}">{title}</th>'
        for title, side in (("line", "right"), ("source", "left"), ("lanes", "right"))
    )
    rows = [_row(number, text, counts) for number, text, counts in listing(trace)]
    rows.append(_row("", "whole launch", trace, is_total=True))
    table = (
        '<table class="gb-trace" style="width:100%;table-layout:auto;border-collapse:collapse;'
        'color:inherit;font-size:.82em;line-height:1.4;font-variant-numeric:tabular-nums">'
        f'<thead><tr style="background:none">{header}</tr></thead><tbody>{"".join(rows)}</tbody></table>'
    )
    faults = "".join(
        f'<pre style="white-space:pre-wrap">{escape(str(fault))}</pre>' for fault in trace.faults
    )
    return markup.Output(repr(trace), markup.scrolling(table) + faults + markup.footnote(legend(trace)))


def legend(trace: Trace) -> str:
    found = counted(len(trace.faults), "fault") if trace.faults else "No faults"
    found += f" with {trace.config}" * bool(trace.config)
    return (
        f"{EMULATED} {found}. Lanes: active threads per warp, on average. A line's figure is "
        "counted; the whole launch's (≈) is an estimate of what a profiler would find in the machine code."
    )


def listing(trace: Trace) -> list[tuple[str, str, Counts]]:
    """From the first line that ran to the last, with long stretches of others left out."""
    ran = [number for number in trace.lines if number]
    shown: list[int] = []
    for before, number in zip([0, *ran], ran, strict=False):
        idle = range((before or number) + 1, number)
        shown += [*(idle if len(idle) <= _LONGEST_IDLE_RUN else [0]), number]
    code = "\n".join(source_line(trace._record, number).expandtabs(4) for number in shown)
    rows = [
        (str(number), text, trace.lines.get(number, Counts())) if number else ("", "⋮", Counts())
        for number, text in zip(shown, textwrap.dedent(code).split("\n"), strict=False)
    ]
    return rows + ([("", "(included files)", trace.lines[0])] if 0 in trace.lines else [])


def _row(number: str, text: str, counts: Counts, is_total: bool = False) -> str:
    code = text.lstrip()
    spaces = len(text) - len(code)
    # In ems, which the code and its notes have in common, but less on a narrow screen.
    margin = f"min({spaces * 0.6:.1f}em,{spaces * 0.9:.1f}vw)"
    source = (
        f'<div style="font-family:{MONOSPACE};white-space:pre-wrap;overflow-wrap:anywhere;'
        f'margin-left:{margin};padding-left:1.2em;text-indent:-1.2em">{escape(code)}</div>'
    )
    below = "".join(
        f'<div style="margin:1px 0 1px {margin};padding-left:.6em;'
        f'border-left:3px solid {markup.colour(tone)}">{"".join(_marked(*part) for part in parts)}</div>'
        for tone, parts in notes(counts)
    )
    rule = f"border-top:{markup.RULE};" * is_total
    cell = f'<td style="{_CELL}{rule}text-align:'
    return (
        f'<tr style="background:none">{cell}right;opacity:.7">{number}</td>'
        f'{cell}left;width:100%;white-space:normal">{source}{below}</td>'
        f'{cell}right">{_marked(*lanes(counts, is_total))}</td></tr>'
    )


def lanes(counts: Counts, is_total: bool) -> Words:
    figure = f"{'≈' * is_total}{counts.active_lanes:.1f}" if counts.warp_instructions else ""
    return figure, 0 < counts.active_lanes <= _FEW_LANES


def notes(counts: Counts) -> list[tuple[str, list[Words]]]:
    """A colour and a phrase for each kind of work that was done."""
    found = []
    for space, tone, cost in ("global", "dram", "sectors"), ("shared", "shared", "conflicts"):
        for operation in "load", "store":
            fields = (f"{space}_{operation}_{name}" for name in ("requests", cost, "bytes"))
            requests, paid, asked = (getattr(counts, field) for field in fields)
            if not requests:
                continue
            if space == "global":
                is_wasteful = paid > requests and paid * SECTOR_BYTES >= 2 * asked
                price = f"{counted(paid, 'sector')} ({paid / requests:.3g} per request)"
            else:
                is_wasteful, price = paid > 0, counted(paid, "bank conflict")
            before, after = f"{space} {operation}s: {counted(requests, 'request')}, ", counted(asked, "byte")
            found.append((tone, [(before, False), (price, is_wasteful), (f", {after}", False)]))
    return found + [("compute", [(counted(counts.flops, "FLOP"), False)])] * bool(counts.flops)


def _marked(text: str, is_wasteful: bool) -> str:
    return f'<strong style="color:{markup.colour("red")}">{text}</strong>' if is_wasteful else text
