"""Named compositions. A paper's preset carries the preprocessing that reproduces the paper."""

from plframe import Preset

_PLAIN = {"disambiguator": "none", "geometry": "euclidean"}

PRESETS = [
    Preset("auto", {}, "Try the presets marked for it, and blend the best (the default)"),
    Preset("ipal", {}, "IPAL on z-scores and unit-length rows (Zhang & Yu, 2015)", auto=True),
    Preset("pl-knn", {**_PLAIN, "predictor": "knn"}, "PL-KNN on z-scores"),
    Preset(
        "spfml-knn",
        {**_PLAIN, "metric": "spfml", "predictor": "knn"},
        "SPFML, then PL-KNN (Li et al., 2022)",
    ),
    Preset("gmml-knn", {**_PLAIN, "metric": "gmml", "predictor": "knn"}, "GMML, then PL-KNN"),
    Preset("clpl", {**_PLAIN, "predictor": "clpl"}, "CLPL on z-scores"),
    Preset("pl-svm", {**_PLAIN, "predictor": "pl-svm"}, "PL-SVM on z-scores"),
    Preset("lsb-cmm", {**_PLAIN, "predictor": "lsb-cmm"}, "LSB-CMM on z-scores"),
    Preset(
        "pl-aggd",
        {"disambiguator": "none", "predictor": "pl-aggd"},
        "PL-AGGD (Wang, Li & Zhang, 2019)",
    ),
    Preset("sure", {"disambiguator": "none", "predictor": "sure"}, "SURE (Feng & An, 2019)"),
    *(
        Preset(name, {**_PLAIN, "predictor": name}, f"{name.upper()} on z-scores (PyTorch)")
        for name in ("proden", "cc", "cavl", "pop", "lws", "plcr")
    ),
    Preset(
        "cnn",
        {**_PLAIN, "predictor": "plcr:network=cnn,epochs=20,batch_size=64", "encoder": "pixels"},
        "PLCR with a convolutional network, on the pictures' own pixels (PyTorch)",
    ),
    Preset(
        "deep-spfml",
        {**_PLAIN, "metric": "deep-spfml", "predictor": "knn"},
        "Deep SPFML, then PL-KNN (PyTorch)",
    ),
    # The rest of auto's portfolio, cheapest first: under a time budget they are tried in order.
    Preset(
        "lda-ipal",
        {
            "metric": "lda:shrinkage=1,floor=0.03",
            "predictor": "knn:weights=reconstruction",
            "rounds": 5,
        },
        "LDA and IPAL in turn: for many features and distinct classes",
        auto=True,
    ),
    Preset(
        "lda-knn",
        {
            "metric": "lda:shrinkage=0.05,floor=0",
            "disambiguator": "ipal:n_neighbors=20",
            "predictor": "knn:n_neighbors=30",
            "rounds": 2,
            "geometry": "euclidean",
        },
        "A wide vote in the discriminant directions alone: for classes that overlap",
        auto=True,
    ),
    Preset(
        "kernel",
        {"disambiguator": "kernel", "predictor": "kernel"},
        "Kernel ridge regression throughout",
        auto=True,
    ),
    Preset(
        "certain-kernel",
        {
            "disambiguator": "kernel:balance=certain,regularization=0.2",
            "predictor": "kernel:regularization=0.2",
        },
        "The kernel, led by the rows with one candidate: for coarse labels on uneven classes",
        auto=True,
    ),
    Preset(
        "certain",
        {"disambiguator": "kernel:balance=certain,n_steps=0", "predictor": "kernel"},
        "The rows with one candidate label the others, once",
        auto=True,
    ),
    Preset(
        "rank-kernel",
        {"metric": "rank", "disambiguator": "kernel:balance=sets", "predictor": "kernel:width=0.6"},
        "The kernel on ranks, balanced within each set: for heavy tails",
        auto=True,
    ),
    Preset(
        "kernel-network",
        {"disambiguator": "kernel", "predictor": "network", "geometry": "euclidean"},
        "A small network, started from the kernel's confidence",
        auto=True,
    ),
    Preset(
        "lda-kernel",
        {
            "metric": "lda:shrinkage=1.5,floor=0.04",
            "disambiguator": "kernel:regularization=0.3",
            "rounds": 2,
        },
        "LDA and the kernel in turn, then IPAL's reconstruction",
        auto=True,
    ),
    Preset(
        "kernel-forest",
        {
            "disambiguator": "kernel:balance=sets",
            "predictor": "forest:n_estimators=100,feature_limit=20",
        },
        "Trees after balancing within each set: for sets shared by an image or recording",
        auto=True,
    ),
    Preset(
        "forest",
        {
            "disambiguator": "forest:n_estimators=12,n_steps=12,max_features=0.18,sharpness=3,"
            "feature_limit=12",
            "predictor": "forest:n_estimators=90,max_features=0.45,feature_limit=20",
        },
        "Extra trees throughout: for features of mixed kinds",
        auto=True,
    ),
]
