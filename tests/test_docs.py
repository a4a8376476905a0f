"""The manual's examples run, and its links lead somewhere."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sysconfig

import pytest

from support import ROOT, cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(console|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Nothing in it means anything to a shell.
PLAIN_CALL = re.compile(r"crasp (?:[\w ,.:/=-]|'[^']*')*")
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
MISSING_EXTRA = re.compile(
    r'pip install "\.\[\w+\]"|Graphviz.*install|No module named .(torch|transformer_lens)'
)


def page_id(page):
    return str(page.relative_to(ROOT))


def fail_or_skip(report):
    if missing := MISSING_EXTRA.search(report.rpartition("Got")[2]):
        pytest.skip(f"an optional part is not installed: {missing[0]}")
    pytest.fail(report, pytrace=False)


def output_of(command):
    """A plain call of crasp runs in this process, which saves importing PyTorch again and again."""
    if PLAIN_CALL.fullmatch(command):
        return cli(*shlex.split(command)[1:]).output
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return subprocess.run(
        ["bash", "-c", command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env={**os.environ, "PATH": path},
        check=False,
    ).stdout


def run_console(text):
    for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, expected = re.split(r"(?<!\\)\n", entry, maxsplit=1)
        output = output_of(command)
        if not doctest.OutputChecker().check_output(expected, output, FLAGS):
            fail_or_skip(f"$ {command}\nExpected:\n{expected}Got:\n{output}")


def run_pycon(text, names):
    test = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
    report = []
    if doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append, clear_globs=False).failed:
        fail_or_skip(report[0])
    names.update(test.globs)


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are shell commands")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=page_id
)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, text in BLOCK.findall(page.read_text("utf-8")):
        if kind == "console":
            run_console(text)
        else:
            run_pycon(text, names)


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
