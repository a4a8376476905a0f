"""The `crasp` command."""

import atexit
import errno
import gc
import io
import json
import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from crasp.budget import OutOfBudget, seldom_collecting
from crasp.cli.options import ERROR, UNKNOWN
from crasp.errors import CraspError

COMMANDS = (
    "info",
    "run",
    "witness",
    "diff",
    "bound",
    "convert",
    "diophantine",
    "define",
    "learn",
    "compile",
    "extract",
    "sample",
    "train",
    "probe",
    "sweep",
    "examples",
)


class _Commands(click.Group):
    """Command NAME is `command` in the module `crasp.cli.NAME`."""

    def main(self, *args: Any, **options: Any) -> Any:
        # What is printed may be read back as a program or as data, and those are UTF-8 everywhere.
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
        # Looking for cycles among all of PyTorch's objects as the process ends takes a second.
        atexit.register(gc.freeze)
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"crasp.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    @seldom_collecting()
    def invoke(self, ctx: click.Context) -> Any:
        # Unwinding as for Ctrl-C stops the solver's processes and removes half-written files.
        for name in "SIGTERM", "SIGHUP":
            # Windows has no SIGHUP, and under nohup it is ignored.
            if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except OutOfBudget as stop:
            if ctx.meta.get("json"):
                click.echo(json.dumps({"verdict": "unknown", "program": None, "reason": str(stop)}))
            else:
                # Standard output may be on its way into a program or a data file.
                click.echo(f"unknown: {stop}", err=True)
            sys.exit(UNKNOWN)
        except (CraspError, OSError) as error:
            if _is_closed_pipe(error):
                # Python would complain as it flushes at exit, and click would exit with 1, a verdict.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                sys.exit(141)
            click.echo(f"error: {error}", err=True)
            sys.exit(ERROR)
        except MemoryError:
            click.echo("error: out of memory", err=True)
            sys.exit(ERROR)
        except KeyboardInterrupt:
            sys.exit(130)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception:
            # Python would exit with 1, which is a verdict.
            sys.excepthook(*sys.exc_info())
            click.echo("error: this is a fault in crasp, and no answer: please report it", err=True)
            sys.exit(ERROR)


def _is_closed_pipe(error: Exception) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.filename is None:
        return error.errno in (errno.EPIPE, errno.EINVAL)
    return isinstance(error, BrokenPipeError)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="crasp")
def main() -> None:
    """Shortest distinguishing words and training lengths for C-RASP programs and transformers.

    An INPUT is a program (.cr, .crasp, an inline formula, example:NAME, or - for standard input), a regular
    language (re:PATTERN, .att, .dot), a task (task:NAME, next:INPUT, FILE.py:NAME) or a model (a Hugging Face
    folder, .safetensors).

    \b
    Example:
      crasp bound example:at_least_5
    """
