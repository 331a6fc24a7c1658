"""Sentence embeddings, through the library sentence-transformers.

Reimers & Gurevych (2019). Sentence-BERT: sentence embeddings using Siamese BERT-networks. EMNLP.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from plframe import FloatArray
from plframe_builtins.encoders._pretrained import Pretrained, library, quietly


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
    ) -> None:
        self.model = model
        self.revision = revision
        self.device = device

    def encode(self, values: Sequence[str]) -> FloatArray:
        network = _load(*self._found(), self.device)
        return np.asarray(network.encode(list(values), show_progress_bar=False))

    def too_long(self, values: Sequence[str]) -> list[bool]:
        """Whether each text is cut to the model's length."""
        network = _load(*self._found(), self.device)
        most = network.max_seq_length or np.inf
        # No text has more tokens than bytes, besides the few that mark its ends.
        return [
            len(text.encode(errors="replace")) + 4 > most
            and len(network.tokenizer(text, truncation=True, max_length=most + 1)["input_ids"])
            > most
            for text in values
        ]


@lru_cache(maxsize=2)
def _load(folder: Path, revision: str, device: str | None) -> Any:
    cls = library("sentence_transformers").SentenceTransformer
    return quietly(cls, str(folder), device=device, model_kwargs={"use_safetensors": True})
