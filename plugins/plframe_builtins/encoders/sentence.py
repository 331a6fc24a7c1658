"""Sentence embeddings, through the library sentence-transformers.

Reimers & Gurevych (2019). Sentence-BERT: sentence embeddings using Siamese BERT-networks. EMNLP.
"""

import re
import warnings
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from plframe import FloatArray, InputError, PlframeWarning
from plframe_builtins.encoders._pretrained import Pretrained, library, quietly, whole_network


class Sentence(Pretrained):
    """A pretrained model of sentences. It needs the extra `pretrained`.

    The default is small, quick on a CPU, and for English. For other languages try
    `sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2`.

    Parameters
    ----------
    model : str
        A name on the Hugging Face hub, or a folder. It needs weights in safetensors format, and no
        code of its own.
    revision : str, optional
        A branch, tag or commit on the hub. By default the cached one, or else the latest.
    device : str, optional
        Such as "cpu" or "cuda:1". By default a GPU, if there is one.
    prefix : str
        Put before every text, with a space. The e5 models were trained with "query:".

    Attributes
    ----------
    revision_ : str
        The hub's commit, or a digest of the folder.

    Examples
    --------
    >>> Sentence().model
    'sentence-transformers/all-MiniLM-L6-v2'
    >>> Sentence().fit([]).encode(["a cat purrs"]).shape  # doctest: +SKIP
    (1, 384)
    """

    takes = "text"

    def __init__(
        self,
        model: str = "sentence-transformers/all-MiniLM-L6-v2",
        revision: str | None = None,
        device: str | None = None,
        prefix: str = "",
    ) -> None:
        self.model = model
        self.revision = revision
        self.device = device
        self.prefix = prefix

    def fit(self, values: Sequence[str]) -> Self:
        if not self.prefix and re.search(r"(^|[/_-])e5[_-]", self.model.lower()):
            message = f"{self.model} was trained with a prefix. Add prefix=query: to the encoder."
            warnings.warn(message, PlframeWarning, stacklevel=2)
        return super().fit(values)

    def fingerprint(self) -> str:
        return super().fingerprint() + (f", after {self.prefix.strip()!r}" if self.prefix else "")

    def _prefixed(self, values: Sequence[str]) -> list[str]:
        return [f"{self.prefix.strip()} {text}" if self.prefix else text for text in values]

    def encode(self, values: Sequence[str]) -> FloatArray:
        network = _load(*self._found(), self.device)
        return np.asarray(network.encode(self._prefixed(values), show_progress_bar=False))

    def encode_names(self, names: Sequence[str]) -> FloatArray:
        """A class's name is a text like any other."""
        return self.encode(names)

    def too_long(self, values: Sequence[str]) -> list[bool]:
        """Whether each text is cut to the model's length."""
        network = _load(*self._found(), self.device)
        most = network.max_seq_length or np.inf
        # No text has more tokens than bytes, besides the few that mark its ends.
        return [
            len(text.encode(errors="replace")) + 4 > most
            and len(network.tokenizer(text, truncation=True, max_length=most + 1)["input_ids"])
            > most
            for text in self._prefixed(values)
        ]


@lru_cache(maxsize=2)
def _load(folder: Path, revision: str, device: str | None) -> Any:
    cls = library("sentence_transformers").SentenceTransformer
    network = quietly(cls, str(folder), device=device, model_kwargs={"use_safetensors": True})
    if (inner := getattr(network[0], "auto_model", None)) is not None:
        whole_network(type(inner), Path(inner.name_or_path))
        if 2 * len(network.tokenizer) < getattr(inner.config, "vocab_size", 0):
            raise InputError(
                f"The vocabulary in {folder} lacks most of the model's words. Fetch it again."
            )
    return network
