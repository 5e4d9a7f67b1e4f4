"""The command line. Its modules import the rest late, so that `--help` answers at once."""

import os
from typing import Any

import click

from coursemine import memory_cap
from coursemine.analyses import ANALYSES
from coursemine.atomic import reason_of
from coursemine.cli import batch, reports, serve, sync, warehouse, who
from coursemine.cli.analyses import command_of
from coursemine.cli.bar import logged
from coursemine.errors import INTERRUPTED, CoursemineError
from coursemine.parameters import spelled_for
from coursemine.shell import as_meant
from coursemine.version import VERSION

_BEFORE_ANALYSES = [*reports.COMMANDS, *serve.COMMANDS]
_AFTER_ANALYSES = [*who.COMMANDS, *warehouse.COMMANDS, *sync.COMMANDS, *batch.COMMANDS]


class _Refusal(click.ClickException):
    exit_code = 2


class _Main(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # Click would expand every word against the folder's files, even the Ex* of `--if Ex*`.
        return super().main(*args, **options, windows_expand_args=False)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, as_meant(args))

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = list(self.commands)
        return [*names[: len(_BEFORE_ANALYSES)], *ANALYSES, *names[len(_BEFORE_ANALYSES) :]]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return command_of(cmd_name) if cmd_name in ANALYSES else self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the analyses without importing them."""
        listed = (
            self.commands.get(name) or click.Command(name, help=ANALYSES[name])
            for name in self.list_commands(ctx)
        )
        with formatter.section("Commands"):
            formatter.write_dl([(one.name or "", one.get_short_help_str(200)) for one in listed])

    def invoke(self, ctx: click.Context) -> Any:
        # Our matrices are small, and BLAS's threads only wait for each other on a busy machine.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        try:
            with logged(), spelled_for("command"):
                return super().invoke(ctx)
        except CoursemineError as error:
            raise _Refusal(str(error)) from error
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
            if not error.filename and memory_cap.is_reached():
                raise
            place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            raise _Refusal(f"{place}{reason_of(error)}") from error


@click.group(
    cls=_Main,
    commands=[*_BEFORE_ANALYSES, *_AFTER_ANALYSES],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION, prog_name="coursemine")
def main() -> None:
    """Who uses a course's resources and self-tests, and does it go with better marks?

    Start with `coursemine demo`, or with your own downloads:

    \b
        coursemine report log.csv grades.xlsx -o report.html
    """
