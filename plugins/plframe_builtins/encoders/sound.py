"""Features of a clip: statistics of its mel cepstrum, or a pretrained network's.

Davis & Mermelstein (1980). Comparison of parametric representations for monosyllabic word
recognition in continuously spoken sentences. IEEE Transactions on ASSP 28(4).
"""

import json
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct, rfft
from scipy.signal import resample_poly

from plframe import FloatArray, InputError, Range
from plframe_builtins.encoders._pretrained import (
    Pretrained,
    best_device,
    library,
    quietly,
    running,
    whole_network,
)

_WINDOW, _HOP = 400, 160  # samples: 25 and 10 ms at 16 kHz
_BANDS, _CEPSTRA, _PARTS = 40, 13, 4
_LOUD = 3e-3  # of the loudest frame's energy. Quieter frames are pauses.
_NETWORK_SECONDS = 30
_AST, _EXAMPLE = "audio-spectrogram-transformer", "openai/whisper-tiny"


class Sound(Pretrained):
    """How a clip's spectrum lies and moves. With no `model` it needs no download.

    Parameters
    ----------
    model : str, optional
        A pretrained network such as `openai/whisper-tiny` or `facebook/wav2vec2-base-960h`, by its
        name on the Hugging Face hub, or a folder. It needs the extra `pretrained`.
    rate : int
        With no model, clips are resampled to this, and so heard up to half of it. Raise it for
        high calls.
    revision, device : str, optional
        As for `sentence`.

    Examples
    --------
    >>> tone = np.sin(np.arange(8000) / 3)
    >>> Sound().fit([]).encode([(tone, 8000)]).shape
    (1, 97)
    """

    takes = "audio"

    def __init__(
        self,
        model: str | None = None,
        rate: Annotated[int, Range(1_000, 1_000_000)] = 16_000,
        revision: str | None = None,
        device: str | None = None,
    ) -> None:
        self.model = model  # type: ignore[assignment]
        self.rate = rate
        self.revision = revision
        self.device = device

    def fit(self, values: Sequence[Any]) -> Self:
        return super().fit(values) if self.model else self

    def fingerprint(self) -> str:
        if not self.model:
            return f"mel cepstra liftered, at {self.rate} Hz"
        is_patched = _kind(self._found()[0]) == _AST
        return super().fingerprint() + (", without its padding" if is_patched else "")

    def encode(self, values: Sequence[Any]) -> FloatArray:
        if not self.model:
            return np.array([_statistics(resample_poly(x, self.rate, rate)) for x, rate in values])
        extractor, network = _load(*self._found(), self.device)
        with running(network, "sound alone", _EXAMPLE):
            return np.array([_heard(extractor, network, *clip) for clip in values])


@cache
def _mel_filters() -> FloatArray:
    """Triangles (bands, frequencies), laid out as for 16 kHz."""
    edges = 700 * np.expm1(np.linspace(np.log1p(40 / 700), np.log1p(8_000 / 700), _BANDS + 2))
    hertz = np.linspace(0, 8_000, 257)
    return np.array([np.interp(hertz, edges[band : band + 3], (0, 1, 0)) for band in range(_BANDS)])


def _statistics(samples: FloatArray) -> FloatArray:
    samples = samples - samples.mean()
    samples = np.pad(
        samples / (np.abs(samples).max() + 1e-12),
        (0, max(_WINDOW + _PARTS * _HOP - len(samples), 0)),
    )
    frames = sliding_window_view(samples, _WINDOW)[::_HOP] * np.hanning(_WINDOW)
    bands = np.abs(rfft(frames, 512)) ** 2 @ _mel_filters().T
    energy = bands.sum(axis=1)
    cepstra = dct(np.log(bands + 1e-6 * bands.max() + 1e-20), norm="ortho")[:, :_CEPSTRA]
    loud = energy >= min(_LOUD * energy.max(), np.sort(energy)[-_PARTS])
    slopes, kept = np.gradient(cepstra, axis=0)[loud], cepstra[loud]
    # The clip's mean is mostly the voice and the room. With less of it, the parts show the
    # movement.
    parts = [part.mean(axis=0) - 0.6 * kept.mean(axis=0) for part in np.array_split(kept, _PARTS)]
    levels = np.log(np.quantile(energy, (0.1, 0.5, 0.9)) / (energy.max() + 1e-20) + 1e-6)
    change = np.abs(slopes[:, 0])
    rhythm = np.log([loud.sum(), change.max() + 0.1, np.median(change) + 0.1])
    spreads = np.log([kept.std(axis=0) + 0.1, slopes.std(axis=0) + 0.02])
    # An encoder's features are not scaled one by one, so these bring them to a like size.
    lifter = (np.arange(_CEPSTRA) + 1.5) / 10
    shapes = lifter * np.array([kept.mean(axis=0) / 1.3, *parts])
    return np.concatenate([*shapes, *2.5 * spreads, levels / 3, rhythm])


def _heard(extractor: Any, network: Any, samples: FloatArray, rate: int) -> FloatArray:
    """The mean of a middle layer, which knows more of sounds and less of words than the last."""
    torch, own = library("torch"), extractor.sampling_rate
    samples = resample_poly(samples[: _NETWORK_SECONDS * rate], own, rate)
    samples = np.pad(samples, (0, max(own // 10 - len(samples), 0)))
    inputs = extractor(samples, sampling_rate=own, return_tensors="pt")[network.main_input_name]
    with torch.inference_mode():
        layers = network(
            inputs.to(network.device, network.dtype), output_hidden_states=True
        ).hidden_states
    frames = layers[len(layers) // 2][0]
    if network.config.model_type == _AST:
        frames = _filled_patches(frames, network.config, len(samples))
    else:  # Whisper pads every clip to its full length.
        filled = len(samples) / getattr(extractor, "n_samples", len(samples))
        frames = frames[: max(round(filled * len(frames)), 1)]
    return np.asarray(frames.mean(dim=0).float().cpu())


def _filled_patches(tokens: Any, config: Any, n_samples: int) -> Any:
    """AST pads every clip. After two tokens of its own, it has a row of patches for each band."""
    n_bands = (config.num_mel_bins - config.patch_size) // config.frequency_stride + 1
    n_frames = (n_samples - _WINDOW) // _HOP + 1
    n_filled = max((n_frames - config.patch_size) // config.time_stride + 1, 1)
    return tokens[2:].unflatten(0, (n_bands, -1))[:, :n_filled].flatten(0, 1)


def _kind(folder: Path) -> str | None:
    kind: str | None = json.loads((folder / "config.json").read_bytes()).get("model_type")
    return kind


@lru_cache(maxsize=2)
def _load(folder: Path, revision: str, device: str | None) -> tuple[Any, Any]:
    transformers = library("transformers")
    if _kind(folder) == "clap":
        raise InputError(
            "It cannot run CLAP, which joins a network of sound with one of text. Choose a model "
            f"of sound alone, such as {_EXAMPLE}."
        )
    extractor = quietly(transformers.AutoFeatureExtractor.from_pretrained, folder)
    if not hasattr(extractor, "sampling_rate"):
        raise InputError(f"It is no model of sound. Choose one such as {_EXAMPLE}.")
    network = whole_network(transformers.AutoModel, folder)
    network = network.get_encoder() if network.config.is_encoder_decoder else network
    return extractor, network.to(best_device(device)).eval()
