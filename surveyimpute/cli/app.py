"""The application and its commands."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from .. import __version__
from .datasets import datasets
from .estimate import estimate
from .export import export
from .impute import impute
from .studies import COMMANDS


class _Command(TyperCommand):
    """Plain help in sections. Drawing it with rich takes longer than the rest of the start together."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            general = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if record := parameter.get_help_record(ctx):
                sections.setdefault(getattr(parameter, "rich_help_panel", None) or general, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def build_app(asked: str | None = None) -> typer.Typer:
    """With every command, or with the one asked for, since each has dozens of options to set up."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    app.callback()(_program)
    commands: list[Any] = [estimate, impute, export, *COMMANDS, datasets]
    for command in [command for command in commands if command.__name__ == asked] or commands:
        app.command(cls=_Command, short_help=command.__doc__.splitlines()[0])(_with_groups(command))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"surveyimpute {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Right standard errors after imputation, for any survey design.

    Try: surveyimpute estimate nhanes2 --mean zinc --impute pmm
    """


def _with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let commands share options: a parameter that is a dataclass becomes one option for each field."""
    own = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)}

    @wraps(command)
    def run(**given: Any) -> None:
        built = {name: kind(**{f.name: given.pop(f.name) for f in fields(kind)}) for name, kind in groups.items()}
        command(**built, **given)

    flat = [
        part.replace(kind=part.KEYWORD_ONLY)
        for name, one in own.items()
        for part in (inspect.signature(groups[name], eval_str=True).parameters.values() if name in groups else [one])
    ]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {part.name: part.annotation for part in flat}
    return run
