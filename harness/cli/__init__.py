"""The `bench` command. Each of its commands is a module of harness.cli.commands."""

import atexit
import errno
import gc
import re
import sys
from functools import wraps
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from backend.errors import InputError, ToolError
from backend.user_files import check_text
from harness.cli.commands import flag
from harness.cli.completion import add_completion
from harness.cli.streams import guard_streams, output_was_lost
from harness.request.schema import show_parameters
from harness.support.disk import is_disk_full
from harness.support.interruption import stop_on_signals

COMMANDS = (
    "run",
    "compare",
    "report",
    "nightly",
    "history",
    "accept",
    "export",
    "import",
    "tune",
    "diagnose",
    "build",
    "devices",
    "profiles",
    "models",
    "doctor",
    "clean",
)
# The path that was given is at fault. Any other refusal, such as a full disk, is the machine's.
BAD_PATH = (
    *(errno.EACCES, errno.EEXIST, errno.EISDIR, errno.ELOOP),
    *(errno.ENAMETOOLONG, errno.ENOTDIR, errno.EROFS),
)
EPILOG = """\b
Examples:
  bench run                               the built-in models, on the phone
  bench run model.onnx --device pixel10   fp32, highp and mediump, in turns
  bench compare highp mediump             the speed-up, and what it costs
  bench doctor                            what is missing, and how to get it

Exit status: 0 fine, 1 a wrong result or a regression, 2 bad usage or input, 3 a device or tool
failed.
"""


def _show_version(asked: bool) -> None:
    if asked:
        from harness.support.version import own_version

        print(f"vkbench {own_version()}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Benchmark Vulkan inference on Android phones: latency and accuracy per shader variant."""


def _with_json_and_plain_errors(module: Any) -> Any:
    """What the user can act on is one message and an exit status. Our own bugs keep a traceback."""

    @wraps(module.command)
    def guarded(json_output: bool, **arguments: Any) -> None:
        from harness.cli.terminal import out, print_json

        out.stderr, out.quiet = json_output, json_output and hasattr(module, "JSON_REPLACES_TEXT")
        try:
            for value in arguments.values():
                for item in value if isinstance(value, list) else [value]:
                    check_text(str(item))
            reply = module.command(**arguments)
            if json_output:
                print_json(reply.as_json())
        except KeyboardInterrupt:
            _fail("Interrupted.", 3)
        except ToolError as error:
            _fail(str(error), 3)
        except MemoryError:
            _fail("This machine ran out of memory. Try fewer or smaller models or inputs.", 3)
        except OSError as error:
            if error.filename is None and not is_disk_full(error):
                raise
            cause = f"Cannot use {error.filename or 'the disk'}: {error.strerror}."
            _fail(cause, 2 if error.errno in BAD_PATH else 3)
        except Exception as error:
            from device_profiles import ProfileError
            from reports.store import StoreError

            if not isinstance(error, InputError | ProfileError | StoreError):
                raise
            _fail(str(error), 3 if is_disk_full(error) else 2)
        finally:
            out.stderr = out.quiet = False
        raise typer.Exit(reply.exit_status)

    asked = flag("--json", "Put one JSON object on stdout, and all else on stderr.")
    show_parameters(guarded, {"json_output": (bool, asked)})
    return guarded


def _fail(message: str, status: int) -> NoReturn:
    from harness.cli.terminal import err, print_json

    message = re.sub(r"(\S{500})\S{4,}", r"\1...", message)  # such as a whole file on one line
    err.print(f"error: {message}")
    if "--json" in sys.argv:
        print_json({"error": message})
    raise typer.Exit(status)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """A mistyped option gives --json its object too."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            # Typer's releases keep the class of usage errors in different places.
            if "--json" in sys.argv and hasattr(error, "format_message"):
                from harness.cli.terminal import print_json

                print_json({"error": error.format_message()})
            raise


def make_app() -> typer.Typer:
    app = typer.Typer(
        cls=_Commands,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(epilog=EPILOG)(_root)
    for name in COMMANDS:
        module = import_module(f"harness.cli.commands.{name}")
        command = _with_json_and_plain_errors(module)
        add_completion(name, command)
        app.command(name, epilog=module.EXAMPLES)(command)
    return app


def main() -> None:
    # Looking for garbage among the libraries' objects, as they load and at exit, takes 0.3 s.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    stop_on_signals()
    guard_streams()
    try:
        make_app()(prog_name="bench")
    except SystemExit:
        if output_was_lost():
            print("error: Cannot write the output: the disk is full.", file=sys.stderr)
            sys.exit(3)
        raise
    except Exception:  # Python's own status would be 1, which a gate reads as a regression
        import traceback

        traceback.print_exc()
        print("error: This is a bug in vkbench. Please report the lines above.", file=sys.stderr)
        sys.exit(3)
