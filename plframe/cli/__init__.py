"""The command line. Commands import the numerics only when they run, so that `--help` is quick."""

import atexit
import gc

import typer

from plframe import __version__
from plframe.cli import (
    answers,
    compare,
    compose,
    disambiguate,
    fit,
    inspect,
    plugins,
    predict,
    review,
)
from plframe.cli.options import register

app = typer.Typer(
    name="plframe",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"plframe {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(
        False, "--version", callback=_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Learn from uncertain labels: candidate sets, votes, or labels of which some are wrong.

    \b
    Examples:
      plframe inspect birds.csv
      plframe disambiguate birds.csv -o labels.csv
      plframe compose digits --metric spfml --predictor knn
    """


for _module in (inspect, disambiguate, review, answers, fit, predict, compose, compare):
    _command = getattr(_module, _module.__name__.rpartition(".")[2])
    register(app, _command, brief=_module in (disambiguate, review, fit, predict))
app.add_typer(plugins.app, name="plugins")


def main() -> None:
    # Searching the libraries' objects for garbage, as they load and at exit, takes half a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # On Windows, Click would turn `--annotators 'lf_*'` into the names of any files that match.
    app(prog_name="plframe", windows_expand_args=False)
