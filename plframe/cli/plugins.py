"""`plframe plugins list | describe | new | check`"""

from typing import Annotated

import typer

from plframe import PlframeError, plugins
from plframe.cli.console import show
from plframe.cli.options import Json, option, register

app = typer.Typer(
    help="List, describe, create and check components.", no_args_is_help=True, rich_markup_mode=None
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="A name, or distribution/name.")]
Kind = Annotated[str | None, option("One of those in `plugins list`.", "KIND", "--kind")]


def list_(as_json: Json = False) -> None:
    """List the components and presets, and the plugins that failed to load."""
    show(plugins.installed(), as_json)


def describe(name: Name, kind: Kind = None, as_json: Json = False) -> None:
    """Show a component's parameters, or a preset's settings.

    \b
    Examples:
      plframe plugins describe spfml
      plframe plugins describe kernel --kind predictor
    """
    show(plugins.describe(name, kind), as_json)


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The component's name.")],
    kind: Annotated[str, option("metric, predictor, loss, ...", "KIND", "--kind")],
    torch: Annotated[bool, option("Start from a PyTorch network.", None, "--torch")] = False,
) -> None:
    """Write an installable plugin into a new folder NAME.

    \b
    Examples:
      plframe plugins new my-metric --kind metric
      plframe plugins new my-loss --kind loss
    """
    show(plugins.new(name, kind, torch))


def check(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name, or a spec.")],
    kind: Kind = None,
    examples: Annotated[int, typer.Option(min=1, metavar="N", help="Inputs for each rule.")] = 25,
    as_json: Json = False,
) -> None:
    """Run the conformance suite on a component, or on a preset's stages.

    It exits with 1 if a rule is broken.

    \b
    Examples:
      plframe plugins check my-metric
      plframe plugins check knn:n_neighbors=1 --examples 200
    """
    summary = plugins.check(name, kind, examples)
    show(summary, as_json)
    if failed := sum(bool(result["failure"]) for result in summary["results"]):
        checks = "check" if failed == 1 else "checks"
        raise PlframeError(f"{name.partition(':')[0]} failed {failed} {checks}.")


for _command in (list_, describe, new, check):
    register(app, _command, _command.__name__.rstrip("_"))
