"""Picture embeddings, through the library transformers.

Oquab et al. (2024). DINOv2: learning robust visual features without supervision. TMLR.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from plframe import FloatArray, InputError
from plframe_builtins.encoders._pretrained import (
    Pretrained,
    best_device,
    library,
    quietly,
    running,
    whole_network,
)

_MOST_OBLONG = 4


class Vision(Pretrained):
    """A pretrained model of pictures: the mean of its last layer. It needs the extra `pretrained`.

    The default was trained without labels, so it favours no set of classes, and it runs on a CPU.
    A model of pictures and captions, such as `google/siglip-base-patch16-224`, gives its joint
    embedding instead, and can place the classes' names.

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
    >>> Vision().model
    'facebook/dinov2-small'
    >>> from PIL import Image  # doctest: +SKIP
    >>> Vision().fit([]).encode([Image.new("RGB", (64, 64))]).shape  # doctest: +SKIP
    (1, 384)
    """

    takes = "image"

    def __init__(
        self,
        model: str = "facebook/dinov2-small",
        revision: str | None = None,
        device: str | None = None,
    ) -> None:
        self.model = model
        self.revision = revision
        self.device = device

    def fit(self, values: Sequence[Any]) -> Self:
        super().fit(values)
        config = json.loads((self._found()[0] / "config.json").read_bytes())
        self.beside_text_ = config.get("model_type") in ("siglip", "clip")
        return self

    @property
    def _beside_text(self) -> bool:
        """A model that was saved without this used the last layer's mean, whatever the network."""
        return bool(getattr(self, "beside_text_", False))

    def fingerprint(self) -> str:
        return super().fingerprint() + (", in its space of text" if self._beside_text else "")

    def encode_names(self, names: Sequence[str]) -> FloatArray | None:
        """None, unless the model was trained on pictures with their captions."""
        if not self._beside_text:
            return None
        (folder, revision), torch = self._found(), library("torch")
        network = _load(folder, revision, self.device)[1]
        tokenizer = quietly(library("transformers").AutoTokenizer.from_pretrained, folder)
        captions = [f"this is a photo of {name.lower()}." for name in names]
        # SigLIP reads its answer at the last place, and SigLIP 2's tokenizer states no length.
        length = network.config.text_config.max_position_embeddings
        tokens = tokenizer(
            captions, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
        )
        with torch.inference_mode():
            return _pooled(
                network.get_text_features(input_ids=tokens["input_ids"].to(network.device))
            )

    def encode(self, values: Sequence[Any]) -> FloatArray:
        processor, network = _load(*self._found(), self.device)
        with running(network, "pictures alone", "facebook/dinov2-small"):
            return self._seen(processor, network, values)

    def _seen(self, processor: Any, network: Any, values: Sequence[Any]) -> FloatArray:
        torch = library("torch")
        # One at a time, so that only one large photograph is ever in memory.
        pixels = [processor(_cropped(each), return_tensors="pt")["pixel_values"] for each in values]
        if self._beside_text:
            with torch.inference_mode():
                return _pooled(
                    network.get_image_features(torch.cat(pixels).to(network.device, network.dtype))
                )
        network, order = getattr(network, "vision_model", network), {}
        if hasattr(network.config, "mask_ratio"):  # It shuffles the patches by this.
            patches = (pixels[0].shape[-1] // network.config.patch_size) ** 2
            order = {"noise": torch.arange(patches, device=network.device).expand(len(pixels), -1)}
        with torch.inference_mode():
            last = network(
                pixel_values=torch.cat(pixels).to(network.device, network.dtype), **order
            )[0]
        # Over a transformer's patches, or a convolution's rows and columns.
        return np.asarray(last.mean(dim=1 if last.ndim == 3 else (2, 3)).float().cpu())


def _pooled(output: Any) -> FloatArray:
    return np.asarray(output.pooler_output.float().cpu())


def _cropped(picture: Any) -> Any:
    """Enlarged to the model's size, a strip one pixel high would fill the memory."""
    width, height = (min(side, _MOST_OBLONG * min(picture.size)) for side in picture.size)
    left, top = (picture.width - width) // 2, (picture.height - height) // 2
    return picture.crop((left, top, left + width, top + height))


@lru_cache(maxsize=2)
def _load(folder: Path, revision: str, device: str | None) -> tuple[Any, Any]:
    transformers = library("transformers")
    config = json.loads((folder / "config.json").read_bytes())
    if "pretrained_cfg" in config or config.get("model_type") in (None, "timm_wrapper"):
        raise InputError(
            "It is a model of the library timm, or of another that this encoder does not run. "
            "Choose one of transformers, such as microsoft/resnet-50."
        )
    if config["model_type"].startswith("siglip2"):
        raise InputError(
            "It is a NaFlex model, which takes patches of pictures of any shape, and this encoder "
            "gives whole pictures. Choose one of a fixed size, such as "
            "google/siglip-base-patch16-224."
        )
    if config["model_type"] == "clap" or not any(folder.glob("*processor_config.json")):
        raise InputError("It is no model of pictures. Choose one such as facebook/dinov2-small.")
    # A masked autoencoder would hide most patches, at random.
    unmasked = {"mask_ratio": 0.0} if "mask_ratio" in config else {}
    processor = quietly(transformers.AutoImageProcessor.from_pretrained, folder)
    network = whole_network(transformers.AutoModel, folder, **unmasked)
    return processor, network.to(best_device(device)).eval()
