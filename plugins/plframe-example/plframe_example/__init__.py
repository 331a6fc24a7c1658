"""The plugin's hooks. Every plframe command imports this file, so it imports no numerics."""

from plframe import Component, Preset, hookimpl

PLFRAME_API = 1


@hookimpl
def plframe_components() -> list[Component]:
    return [
        Component("metric", "whiten", f"{__name__}.whiten:Whiten", "Whitened principal components"),
        Component(
            "disambiguator",
            "gaussian-em",
            f"{__name__}.gaussian:GaussianEM",
            "EM for one Gaussian a class",
        ),
        Component(
            "predictor", "prototypes", f"{__name__}.gaussian:Prototypes", "The nearest class mean"
        ),
        Component("solver", "quadprog", f"{__name__}.dual:Quadprog", "The quadprog library"),
    ]


@hookimpl
def plframe_presets() -> list[Preset]:
    settings = {"metric": "whiten", "disambiguator": "gaussian-em", "predictor": "prototypes"}
    return [Preset("whitened-prototypes", settings, "One Gaussian a class, after whitening")]
