"""The command line. Its modules import the rest late, so that `--help` answers at once."""

import logging
import os
import re
import sys
from typing import Any

import click

from coursemine.cli import (
    analyses,
    batch,
    comparing,
    fuzzy,
    mining,
    reports,
    serve,
    sync,
    warehouse,
    who,
)
from coursemine.errors import INTERRUPTED, CoursemineError
from coursemine.version import VERSION

_MODULES = (reports, serve, analyses, comparing, mining, fuzzy, who, warehouse, sync, batch)
COMMANDS = [command for module in _MODULES for command in module.COMMANDS]

_SETTING = re.compile(
    r"\b(m(?:in|ax)_(?:count|support|confidence|length|consequent|work|megabytes))\b(=?)"
)


def _with_flags(message: str) -> str:
    """The rule engine names its settings as Python does."""
    return _SETTING.sub(
        lambda found: f"--{found[1].replace('_', '-')}{' ' * len(found[2])}", message
    )


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _with_flags(record.getMessage())


class _Refusal(click.ClickException):
    exit_code = 2


class _Main(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # Our matrices are small, and BLAS's threads only wait for each other on a busy machine.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        log, handler = logging.getLogger("coursemine"), logging.StreamHandler(sys.stderr)
        handler.setFormatter(_Formatter())
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except CoursemineError as error:
            raise _Refusal(_with_flags(str(error))) from error
        except MemoryError as error:
            raise _Refusal(
                "There is not enough memory for this. Give a shorter period or fewer items."
            ) from error
        except KeyboardInterrupt:
            click.echo("\nStopped.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            raise _Refusal(f"{place}{error.strerror or error}") from error
        finally:
            log.removeHandler(handler)


@click.group(cls=_Main, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="coursemine")
def main() -> None:
    """Who uses a course's resources and self-tests, and does it go with better marks?

    Start with `coursemine demo`, or with your own downloads:

    \b
        coursemine report log.csv grades.xlsx -o report.html
    """
