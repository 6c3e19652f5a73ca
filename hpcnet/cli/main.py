"""The `hpcnet` command."""

import atexit
import errno
import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from hpcnet import __version__
from hpcnet.cli.console import showing_messages
from hpcnet.cluster.cores import ONE_THREAD
from hpcnet.cluster.errors import ClusterError
from hpcnet.errors import InputError

# In the order of the help page; each is `command` in the module named beside it.
COMMANDS = {
    "demo": "demo",
    "import": "importing",
    "info": "info",
    "scan": "scan",
    "network": "network",
    "sem": "sem",
    "phenotype": "phenotype",
    "predict": "predict",
    "signature": "signature",
    "drivers": "drivers",
    "simulate": "simulate",
    "evaluate": "evaluate",
    "report": "report",
    "export": "export",
    "submit": "submit",
    "status": "status",
}
RESUME = "Finished work is kept if --out was given: run the same command again to do the rest."


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"hpcnet.cli.{COMMANDS[cmd_name]}").command

    def invoke(self, ctx: click.Context) -> Any:
        if "numpy" not in sys.modules:  # the process is our own
            os.environ.update(ONE_THREAD)  # tasks use one BLAS thread each, so no pool need start
            atexit.register(gc.freeze)  # the last collection of garbage is a sixth of a small job
        try:
            with showing_messages():
                return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from None
        except ClusterError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException(
                f"Out of memory. Use fewer --workers or more memory. {RESUME}"
            ) from None
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                place = f" writing {error.filename}" if error.filename else ""
                raise click.ClickException(
                    f"{os.strerror(error.errno)}{place}. Free some space. {RESUME}"
                ) from None
            if error.filename:
                raise BadInput(
                    f"{error.filename}: {error.strerror}. Check the path and its permissions."
                ) from None
            raise
        except KeyboardInterrupt:
            click.echo(f"Interrupted. {RESUME}", err=True)
            os._exit(130)  # a kernel cannot be interrupted, and Python would wait for it


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="hpcnet")
def main() -> None:
    """Causal gene networks from genotypes and gene expression, on a laptop or a cluster."""
