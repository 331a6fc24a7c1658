"""A command's help, with its options grouped by job and the common ones first."""

from typing import Any

from typer.core import TyperCommand

_COMMON = "Common options"
_SECTIONS = {
    "The result": "min_confidence coverage all_classes unfamiliar keep prevalence by "
    "voter_report report check_outside escape_formulas",
    "Reading labels and votes": "item voter probability annotators indicators votes exclusions "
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
}


class GroupedCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["words"] = [*ctx.command_path.split(), *args]
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = {title: [] for title in ("Arguments", _COMMON, *_SECTIONS)}
        common = _COMMON_IN.get(str(self.name), "").split()
        for each in self.get_params(ctx):
            title = _COMMON if each.name in common else _SECTION_OF.get(str(each.name), _COMMON)
            if record := each.get_help_record(ctx):
                sections["Arguments" if each.param_type_name == "argument" else title].append(
                    record
                )
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)
