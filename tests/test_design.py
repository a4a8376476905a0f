"""Promises about the whole product: its layers, its public names, its help and its stated limits."""

import ast
import inspect
import re

import pytest

import crasp
from crasp.cli.main import COMMANDS

from support import ROOT, cli

SOURCE = ROOT / "src" / "crasp"
DOCS = ROOT / "docs"
FIRST_CELLS = re.findall(r"^\| (`.*?) \|", (DOCS / "architecture.md").read_text("utf-8"), re.MULTILINE)
LAYERS = re.findall(r"\w+", " ".join(FIRST_CELLS))


def test_imports_point_one_way():
    backwards = []
    for path in SOURCE.rglob("*.py"):
        package = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if package in LAYERS and isinstance(node, ast.ImportFrom) and node.module.startswith("crasp."):
                backwards += [(path.name, node.module)] * (
                    LAYERS.index(node.module.split(".")[1]) > LAYERS.index(package)
                )
    assert backwards == []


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
