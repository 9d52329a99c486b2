"""The command line. Nothing here imports numpy or pandas until a command runs, so that `--help` is quick."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from ..errors import SurveyError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run one command and exit. Once it has started, typer turns Ctrl-C and a closed pipe into quiet exits."""
    # Collections would walk all of the libraries many times while they are imported, and once more at the end.
    gc.disable()  # until `loading.load` has imported them
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        _run(arguments)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.enable()


def _run(arguments: Sequence[str] | None) -> NoReturn:
    from .app import build_app
    from .output import say, show_warning

    first = next(iter(sys.argv[1:] if arguments is None else arguments), None)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        try:
            build_app(first)(arguments, prog_name="surveyimpute")
        except (SurveyError, OSError) as error:
            say("Error: ", error)
        except MemoryError:
            say("Error: The memory ran out. Use fewer columns, completions, replicates or --jobs.")
    sys.exit(1)
