"""plframe's own components and presets. They register, and import, as any plugin does."""

from plframe import Component, Preset, hookimpl
from plframe_builtins.presets import PRESETS

PLFRAME_API = 1

_COMPONENTS = {
    "metric": [
        ("identity", "identity:Identity", "The scaled features as they are"),
        ("spfml", "spfml:SPFML", "Match neighbour probabilities to candidate overlap"),
        ("deep-spfml", "deep_spfml:DeepSPFML", "SPFML's loss on a neural map (PyTorch)"),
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
        ("pl-aggd", "pl_aggd:PLAGGD", "A graph, confidence and kernel regression, learnt together"),
        ("sure", "sure:SURE", "Kernel regression with self-guided retraining"),
        ("proden", "proden:PRODEN", "A network that reweighs the candidates (PyTorch)"),
        ("cc", "cc:CC", "A network on the likelihood of the set (PyTorch)"),
        ("cavl", "cavl:CAVL", "A network on the most activated candidate (PyTorch)"),
        ("pop", "pop:POP", "PRODEN, removing unlikely candidates (PyTorch)"),
        ("lws", "lws:LWS", "A network on the leveraged weighted sigmoid loss (PyTorch)"),
        ("plcr", "plcr:PLCR", "A network whose views of a picture must agree (PyTorch)"),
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
        ("pixels", "pixels:Pixels", "A picture's own pixels, for a network to learn from"),
        ("sound", "sound:Sound", "Statistics of the mel cepstrum, or a pretrained model"),
    ],
    "generator": [
        ("flip", "flip:Flip", "Each false class is a candidate with one probability"),
        ("subsets", "subsets:Subsets", "Any set that holds the truth, evenly (Feng et al., 2020)"),
    ],
    "score": [
        ("accuracy", "labels:Accuracy", "How often the prediction is the true label"),
        ("within", "labels:Within", "Accuracy within a tolerance, for numbered classes"),
        ("covering-rate", "sets:CoveringRate", "How often the prediction is a candidate"),
        ("approximated-accuracy", "sets:ApproximatedAccuracy", "Its share among the candidates"),
        ("log-likelihood", "sets:LogLikelihood", "The log probability of the candidate set"),
    ],
    "aggregator": [
        ("shares", "shares:Shares", "Each class's share of the votes"),
        ("accuracy", "accuracy:Accuracy", "One accuracy a voter: for few votes, and for sets"),
        ("confusion", "confusion:Confusion", "A confusion matrix a voter (Dawid & Skene, 1979)"),
        ("blend", "blend:Blend", "Those two and a model of rules, mixed to suit the votes"),
    ],
}
# These share the framework's table code, and so live beside it.
_READERS = [
    ("csv", "formats.delimited:Delimited", "CSV and TSV, as people save them"),
    ("xlsx", "formats.excel:Excel", "A workbook's sheet"),
    ("parquet", "formats.parquet:Parquet", "Parquet"),
    ("arrow", "formats.arrow:Arrow", "Arrow and Feather"),
    ("json", "formats.json_lines:JsonLines", "JSON Lines, or an array of objects"),
    ("arff", "formats.arff:Arff", "Weka's ARFF"),
    ("anndata", "formats.annotated:AnnData", "AnnData's .h5ad: labels from obs, and a matrix"),
    (
        "label-studio",
        "exports.label_studio:LabelStudio",
        "JSON, JSON-MIN or CSV: choices, taxonomy",
    ),
    ("mturk", "exports.mturk:MTurk", "Mechanical Turk's batch results"),
    ("toloka", "exports.toloka:Toloka", "Toloka's results"),
    ("appen", "exports.appen:Appen", "Appen's full and aggregated reports"),
    ("zooniverse", "exports.zooniverse:Zooniverse", "Zooniverse's classifications"),
    ("prodigy", "exports.prodigy:Prodigy", "Prodigy's JSON Lines"),
    ("doccano", "exports.doccano:Doccano", "doccano's export, zipped or not"),
    ("argilla", "exports.argilla:Argilla", "Argilla's records, nested or flat"),
    ("cvat", "exports.cvat:Cvat", "CVAT's tags on pictures"),
    ("sagemaker", "exports.sagemaker:SageMaker", "SageMaker Ground Truth's output manifest"),
    ("openai-batch", "exports.model_batches:OpenAiBatch", "The results of OpenAI's batch API"),
    ("anthropic-batch", "exports.model_batches:AnthropicBatch", "Those of Anthropic's"),
    ("gemini-batch", "exports.model_batches:GeminiBatch", "Those of Gemini's"),
    ("birdnet", "exports.birdnet:BirdNet", "BirdNET-Analyzer's results"),
    ("raven", "exports.raven:Raven", "Raven's selection tables"),
    ("audacity", "exports.audacity:Audacity", "Audacity's label tracks"),
    ("nested", "exports.nested:Nested", "A list of annotations in each row"),
    ("keyed", "exports.keyed:Keyed", "One JSON object, keyed by voter or by item"),
    ("snorkel", "exports.snorkel:Snorkel", "A label matrix: a column a rule, and -1 for no vote"),
]


@hookimpl
def plframe_components() -> list[Component]:
    uniform = "plframe.datasets.ambiguity:Ambiguity", "r false candidates in a share p of the rows"
    return [
        Component("generator", "uniform", *uniform),
        *(
            Component(kind, name, f"{__name__}.{kind}s.{target}", summary)
            for kind, components in _COMPONENTS.items()
            for name, target, summary in components
        ),
        *(
            Component("reader", name, f"plframe.io.{target}", text)
            for name, target, text in _READERS
        ),
    ]


@hookimpl
def plframe_presets() -> list[Preset]:
    return PRESETS
