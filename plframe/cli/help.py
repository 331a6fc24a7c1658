"""A command's help: the options that most runs need, or with --help-all each one, by its job."""

import re
from typing import Any

import typer
from typer.core import TyperCommand

_COMMON = "Common options"
_SECTIONS = {
    "The result": "min_confidence coverage all_classes unfamiliar keep prevalence by "
    "voter_report report check_outside escape_formulas sign_off",
    "Reading labels and votes": "item voter probability indicators votes exclusions "
    "negation taxonomy classes blank label_separator case_sensitive truth ambiguate",
    "Reading features": "features ignore categorical embeddings start end",
    "Groups and class names": "groups group_labels group_rule fold class_descriptions "
    "no_class_names",
    "Reading the file": "reader delimiter decimal encoding sheet",
    "The method": "preset metric disambiguator predictor solver encoder aggregator rounds scale "
    "geometry search miss_rate calibrate members time_budget fit_rows",
    "Running": "port browser seed jobs scheduler as_json verbose quiet help",
}
_SECTION_OF = {name: title for title, names in _SECTIONS.items() for name in names.split()}
# What is a detail elsewhere is the very job of these commands.
_COMMON_IN = {
    "compose": "preset metric disambiguator predictor solver ambiguate truth report",
    "compare": "preset ambiguate report",
    "review": "classes",
    "predict": "min_confidence coverage",
}
_RARE_IN = {
    "compose": "join annotators text image audio id",
    "compare": "join annotators text image audio id candidates encoder tune_by no_cache cache",
    "predict": "join annotators audio candidates",
}


def show_all(context: typer.Context, is_wanted: bool) -> None:
    if is_wanted:
        context.meta["help_all"] = True
        print(context.get_help())
        raise typer.Exit


def _plain(text: str) -> str:
    """Without Typer's notes on Python types and ranges."""
    return re.sub(r" <[\w\[\]]+>|\s*\\?\[(?:required|[\d.<=]*x[<>=\d.]*)\]", "", text)


class GroupedCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (each for each in self.params if each.param_type_name == "argument")
        return ["[OPTIONS]", *(each.metavar or str(each.name).upper() for each in arguments)]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["words"] = [*ctx.command_path.split(), *args]
        return super().parse_args(ctx, args)

    def sections(self, ctx: Any) -> dict[str, list[tuple[str, str]]]:
        """Each option's flags and help, under its section's title."""
        found: dict[str, list[Any]] = {title: [] for title in ("Arguments", _COMMON, *_SECTIONS)}
        common, rare = (each.get(str(self.name), "").split() for each in (_COMMON_IN, _RARE_IN))
        is_long = any(each.name == "help_all" for each in self.params)
        for each in self.get_params(ctx):
            title = _SECTION_OF.get(str(each.name), "More" if each.name in rare else _COMMON)
            if each.param_type_name == "argument":
                title = "Arguments"
            elif each.name in common or not is_long:
                title = _COMMON
            if record := each.get_help_record(ctx):
                found.setdefault(title, []).append(tuple(map(_plain, record)))
        return {title: records for title, records in found.items() if records}

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, records in self.sections(ctx).items():
            if ctx.meta.get("help_all") or title in ("Arguments", _COMMON):
                with formatter.section(title):
                    formatter.write_dl(records)
