"""The library's import graph, and the names that it promises."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gpubook as gb

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT / "lib").with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "lib" / "gpubook").rglob("*.py")
}
LAYERS = [
    *("errors", "paths", "settings", "progress", "text", "facts", "models", "compiler", "emulator", "gpu"),
    *(
        "module",
        "triton_launch",
        "kernel",
        "measure",
        "experiments.roofs",
        "doctor",
        "show",
        "ops",
        "sizing",
        "profiles",
    ),
    *("experiments", "runtime", "course", "browser", "cli", "__main__"),
]
PUBLIC = {
    "gpubook": "CompileError Error Kernel KernelFault LaunchError NeedsGPU Surface Texture array assignment "
    "check chip claim decode exercise measurement ops poisoned random roofline show tensor_map time",
    "gpubook.show": "Decode Occupancy Roofline bars datasheets diagram difference findings generations gpu "
    "left_out lines machine paper_table picture placement table terminal",
    "gpubook.ops": "Int4Weights attention grouped_linear linear linear_fp8 linear_int4 pack_int4 "
    "quantize_int4 softmax",
    "gpubook.course": "limits",
    "gpubook.course.assignment": "Assignment Case Goal Question Speed Test blank blocks uniform",
    "gpubook.experiments.anatomy": "query_gpu",
    "gpubook.experiments.decoder": "Decoder",
    "gpubook.experiments.probes": "catalogue",
    "gpubook.experiments.programs": "run",
    "gpubook.models": "curves",
    "gpubook.models.occupancy": "occupancy",
}


def imported(text):
    """Our modules that some code imports, wherever and in whichever form it does so."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            for name in (f"{node.module}.{alias.name}" for alias in node.names if node.module in MODULES):
                yield name if name in MODULES else node.module


GRAPH = {name: set(imported(path.read_text(encoding="utf-8"))) - {name} for name, path in MODULES.items()}


def test_every_form_of_import_is_seen():
    text = (
        "import gpubook.kernel\ndef f():\n  from gpubook import errors\n  from gpubook.paths import KERNELS"
    )
    assert list(imported(text)) == ["gpubook.kernel", "gpubook.errors", "gpubook.paths"]


def layer(module):
    parts = module.split(".")[1:]
    return next(LAYERS.index(name) for name in (".".join(parts[:2]), parts[0]) if name in LAYERS)


def test_each_part_imports_only_those_above_it():
    edges = [(user, used) for user in GRAPH.keys() - {"gpubook"} for used in GRAPH[user] - {"gpubook"}]
    assert [(user, used) for user, used in edges if layer(used) > layer(user)] == []


def test_there_is_no_circle():
    assert len(list(graphlib.TopologicalSorter(GRAPH).static_order())) == len(MODULES)


def test_the_emulator_loads_with_numpy_alone():
    code = "import sys, numpy; old = set(sys.modules); "
    code += "import gpubook.emulator; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "lib", text=True).split()
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names <= {"gpubook", "numpy"}
    parts = {name.split(".")[1] for name in loaded if name.startswith("gpubook.")}
    assert parts == {"compiler", "emulator", "errors", "models", "text"}
    assert "gpubook.compiler.toolkit" not in loaded


@pytest.mark.parametrize("module", PUBLIC)
def test_promised_names_are_where_the_manual_says(module):
    names = PUBLIC[module].split()
    loaded = __import__(module, fromlist=names)
    assert [name for name in names if hasattr(loaded, name)] == names


def test_the_package_and_its_stub_offer_the_promised_names():
    stub = (ROOT / "lib" / "gpubook" / "__init__.pyi").read_text(encoding="utf-8")
    assert gb.__all__ == sorted(re.findall(r" as (\w+)", stub)) == PUBLIC["gpubook"].split()
