"""Promises about the whole product: its layers, its public names, its help and its stated limits."""

import ast
import inspect
import re
from graphlib import TopologicalSorter

import pytest

import crasp
from crasp.cli.main import COMMANDS

from support import ROOT, cli

SOURCE = ROOT / "src" / "crasp"
DOCS = ROOT / "docs"
FIRST_CELLS = re.findall(r"^\| (`.*?) \|", (DOCS / "architecture.md").read_text("utf-8"), re.MULTILINE)
LAYERS = re.findall(r"\w+", " ".join(FIRST_CELLS))
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in SOURCE.rglob("*.py")
    if not path.name.startswith("__")
}


def imported(module):
    """The modules of crasp that one imports anywhere: at the top, in a function, or only for types."""
    names = set()
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return {name.removeprefix("crasp.") for name in names if name.startswith("crasp.")} & MODULES.keys()


def test_imports_point_one_way():
    layer = {module: LAYERS.index(module.split(".")[0]) for module in MODULES}
    pairs = [(module, other) for module in MODULES for other in imported(module)]
    assert [(module, other) for module, other in pairs if layer[other] > layer[module]] == []


def test_imports_form_no_circle():
    # This raises CycleError, with the circle.
    order = list(TopologicalSorter({module: imported(module) for module in MODULES}).static_order())
    assert order.index("logic.formula") < order.index("api.questions")


def test_no_two_classes_share_a_name():
    places = {}
    for module, tree in MODULES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                places.setdefault(node.name, []).append(module)
    assert {name: modules for name, modules in places.items() if modules[1:]} == {}


@pytest.mark.parametrize("name", crasp.__all__)
def test_public_name_is_documented(name):
    assert inspect.getdoc(getattr(crasp, name))
    assert re.search(rf"`{name}[`(]", (DOCS / "api.md").read_text("utf-8"))


@pytest.mark.parametrize("command", COMMANDS)
def test_command_has_an_example_and_a_row_in_the_manual(command):
    assert re.search(rf"Examples?:\s+(.*\s+)?crasp {command}", cli(command, "--help").stdout)
    assert f"| `{command}" in (DOCS / "commands.md").read_text("utf-8")


def test_every_limit_is_stated():
    manual = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    code = "".join(path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    limits = set(re.findall(r"^(MAX_\w+) =", code, re.MULTILINE))
    assert limits == set(re.findall(r"`(MAX_\w+)`", manual))
