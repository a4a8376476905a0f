"""What several test files share."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from crasp.cli.main import main

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted((ROOT / "examples").glob("*.cr"))

# Other people's programs and data sets, which are not part of this project.
REAL = ROOT.parent / "shared" / "real"
needs_real = pytest.mark.skipif(not REAL.is_dir(), reason="the third-party files are not beside the checkout")


def cli(*arguments):
    """Runs the command in this process. The result has `exit_code`, `stdout` and `stderr`."""
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def process(*arguments, **options):
    """Runs the command as its own process, for standard input, pipes and signals."""
    command = [sys.executable, "-m", "crasp", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
