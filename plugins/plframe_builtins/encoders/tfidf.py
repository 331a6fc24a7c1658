"""Latent semantic analysis of word and character n-grams.

Deerwester, Dumais, Furnas, Landauer & Harshman (1990). Indexing by latent semantic analysis.
Journal of the American Society for Information Science 41(6).
"""

import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from plframe import FloatArray, Range

_KANA_AND_HAN = "\u3040-\u30ff\u3400-\u9fff"
_ANALYSERS: list[dict[str, Any]] = [
    # Punctuation and emoji count as words, and so does each character of kana or Han.
    {"ngram_range": (1, 2), "token_pattern": rf"[^\W{_KANA_AND_HAN}]+|\S"},
    {"ngram_range": (2, 5), "analyzer": "char_wb"},
]
_RARE_FROM = 30  # From this many texts, an n-gram that only one has is dropped.
# With a direction for each text, those that it was fitted on would lie further apart than new ones
# lie from them, and a model calibrated on the former would be far too sure of the latter.
_TEXTS_A_DIRECTION, _FEWEST_DIRECTIONS = 3, 10
_MOST_TEXTS = 50_000  # that the vocabulary and the directions are learnt from


class Tfidf:
    """TF-IDF of word and character n-grams, reduced by a truncated SVD. It needs no download.

    Parameters
    ----------
    n_components : int
        The most features to give. There is also at most one for three distinct texts, or ten.
    max_terms : int
        The most n-grams to keep, of words and again of characters.
    random_state : int, optional
        Seed of the SVD.

    Attributes
    ----------
    terms_, idf_ : list
        The n-grams and their weights: of words, and of characters.
    components_ : ndarray of shape (terms, n_components)
        The SVD's directions, in float16 to keep model files small.

    Examples
    --------
    >>> Tfidf(2).fit(["a cat purrs", "a dog barks", "cats purr"]).encode(["my cat"]).shape
    (1, 2)
    """

    takes = "text"

    def __init__(
        self,
        n_components: Annotated[int, Range(1)] = 512,
        max_terms: Annotated[int, Range(1)] = 20_000,
        random_state: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.max_terms = max_terms
        self.random_state = random_state

    def fit(self, values: Sequence[str]) -> Self:
        order = np.random.default_rng(self.random_state).permutation(len(values))
        texts = [values[row] for row in np.sort(order[:_MOST_TEXTS])]
        counters = [_counter(each, max_features=self.max_terms) for each in _ANALYSERS]
        parts = [self._learn(counter, texts) for counter in counters]
        self.terms_ = [counter.get_feature_names_out().tolist() for counter in counters]
        self.idf_ = [counter.idf_ for counter in counters]
        table = sparse.hstack(parts, format="csr")
        most = max(len(set(texts)) // _TEXTS_A_DIRECTION, _FEWEST_DIRECTIONS)
        width = min(self.n_components, most, *table.shape)
        with threadpool_limits(1, "blas"):  # Its rounding depends on its threads.
            directions = randomized_svd(table, width, n_iter=3, random_state=self.random_state)[2]
        self.components_ = directions.T.astype(np.float16)
        return self

    @staticmethod
    def _learn(counter: Any, texts: list[str]) -> Any:
        try:
            return counter.set_params(min_df=1 + (len(texts) >= _RARE_FROM)).fit_transform(texts)
        except ValueError:  # No two texts share an n-gram.
            return counter.set_params(min_df=1).fit_transform(texts)

    def encode(self, values: Sequence[str]) -> FloatArray:
        parts = []
        for analyser, terms, idf in zip(_ANALYSERS, self.terms_, self.idf_, strict=True):
            counter = _counter(analyser, vocabulary=terms)
            counter.idf_ = idf
            parts.append(counter.transform(values))
        reduced = sparse.hstack(parts, format="csr") @ self.components_.astype(np.float32)
        return np.asarray(normalize(reduced), dtype=np.float32)


def _counter(analyser: dict[str, Any], **options: Any) -> Any:
    return TfidfVectorizer(
        preprocessor=_plain, sublinear_tf=True, dtype=np.float32, **analyser, **options
    )


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()
