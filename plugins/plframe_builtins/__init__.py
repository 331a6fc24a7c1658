"""plframe's own components and presets. They register, and import, as any plugin does."""

from plframe import Component, Preset, hookimpl
from plframe_builtins.presets import PRESETS

PLFRAME_API = 1

_COMPONENTS = {
    "metric": [
        ("identity", "identity:Identity", "The scaled features as they are"),
        ("spfml", "spfml:SPFML", "Match neighbour probabilities to candidate overlap"),
        ("gmml", "gmml:GMML", "Geometric mean of similar and dissimilar pairs"),
        ("lda", "lda:LDA", "Confidence-weighted discriminant directions"),
        ("rank", "rank:Rank", "Each feature's quantile: for heavy tails"),
    ],
    "disambiguator": [
        ("none", "none:NoDisambiguation", "Keep the prior"),
        ("ipal", "ipal:IPAL", "Propagate labels over reconstruction weights"),
        ("kernel", "kernel:KernelDisambiguator", "Self-training with kernel ridge regression"),
        ("forest", "forest:ForestDisambiguator", "Self-training on out-of-bag votes of trees"),
    ],
    "predictor": [
        ("knn", "knn:KNN", "A vote of the nearest neighbours (PL-KNN)"),
        ("reconstruction", "reconstruction:Reconstruction", "Least reconstruction error (IPAL)"),
        ("clpl", "clpl:CLPL", "Linear, with the convex loss for partial labels"),
        ("pl-svm", "pl_svm:PLSVM", "Linear, with a margin between the best in and out of the set"),
        ("lsb-cmm", "lsb_cmm:LSBCMM", "Logistic stick-breaking mixture"),
        ("kernel", "kernel:KernelPredictor", "Kernel ridge regression on the confidence"),
        ("forest", "forest:ForestPredictor", "Extremely randomised trees"),
        ("network", "network:Network", "A small network on the candidate likelihood"),
        ("sklearn", "scikit:ScikitLearn", "Any scikit-learn classifier on the resolved labels"),
    ],
    "solver": [
        ("nnls", "nnls:NNLS", "Lawson and Hanson's active set"),
        ("qp", "qp:InteriorPoint", "Primal-dual interior point"),
    ],
    "encoder": [
        ("tfidf", "tfidf:Tfidf", "Word and character n-grams, reduced by SVD: no download"),
        ("sentence", "sentence:Sentence", "A pretrained model of sentences"),
        ("vision", "vision:Vision", "A pretrained model of pictures"),
    ],
    "aggregator": [
        ("shares", "shares:Shares", "Each class's share of the votes"),
        ("accuracy", "accuracy:Accuracy", "One accuracy a voter: for few votes, and for sets"),
        ("confusion", "confusion:Confusion", "A confusion matrix a voter (Dawid & Skene, 1979)"),
        ("blend", "blend:Blend", "Those two and a model of rules, mixed to suit the votes"),
    ],
}


@hookimpl
def plframe_components() -> list[Component]:
    return [
        Component(kind, name, f"{__name__}.{kind}s.{target}", summary)
        for kind, components in _COMPONENTS.items()
        for name, target, summary in components
    ]


@hookimpl
def plframe_presets() -> list[Preset]:
    return PRESETS
