"""A command for each registered analysis, with a flag for each of its settings."""

from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from jitai_dash.cli.options import AsJson, grouped, opened, taking
from jitai_dash.cli.output import show
from jitai_dash.core.registry import ANALYSES

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from jitai_dash.study import Study


class Commands(TyperGroup):
    """Lists the registered analyses by their titles, and imports only the one that is run."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [*super().list_commands(ctx), *(name.replace("_", "-") for name in ANALYSES)]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if entry := ANALYSES.get(cmd_name.replace("-", "_")):
            return TyperCommand(cmd_name, help=f"{entry.title}.")
        return super().get_command(ctx, cmd_name)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (name := args[0].replace("-", "_")) in ANALYSES:
            return args[0], command(name), args[1:]
        return super().resolve_command(ctx, args)


def command(name: str) -> Any:
    """The command of one registered analysis."""
    procedure = ANALYSES[name].procedure
    flags = (
        Parameter(key, Parameter.KEYWORD_ONLY, annotation=_flag(key, field), default=None)
        for key, field in procedure.model_fields.items()
    )

    @grouped(study=opened, settings=taking(lambda **given: given, *flags))
    def run(study: "Study", settings: dict[str, Any], as_json: AsJson = False) -> None:
        from jitai_dash.views import view

        result = study.run(procedure.of(**settings))
        show(study, result.to_dict(), view(result), as_json)

    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(name, help=procedure.__doc__)(run)
    return typer.main.get_command(app)


def _flag(name: str, field: "FieldInfo") -> object:
    """Values arrive as text, and the analysis's own model reads them."""
    from jitai_dash.core.procedure import choices, holds, is_list

    about, kind = field.description, field.annotation
    if holds(kind, bool):
        return Annotated[bool | None, typer.Option(help=about)]
    option = typer.Option(help=about, metavar="|".join(map(str, choices(kind))) or name.upper())
    return Annotated[list[str] | None, option] if is_list(kind) else Annotated[str | None, option]
