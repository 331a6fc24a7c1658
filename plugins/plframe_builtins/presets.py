"""Named compositions. A paper's preset carries the preprocessing that reproduces the paper."""

from plframe import Preset

_PLAIN = {"disambiguator": "none", "geometry": "euclidean"}

PRESETS = [
    Preset("ipal", {}, "IPAL on z-scores and unit-length rows (Zhang & Yu, 2015)"),
    Preset("pl-knn", {**_PLAIN, "predictor": "knn"}, "PL-KNN on z-scores"),
    Preset(
        "spfml-knn",
        {**_PLAIN, "metric": "spfml", "predictor": "knn"},
        "SPFML, then PL-KNN (Li et al., 2022)",
    ),
    Preset("gmml-knn", {**_PLAIN, "metric": "gmml", "predictor": "knn"}, "GMML, then PL-KNN"),
]
