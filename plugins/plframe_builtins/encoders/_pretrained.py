"""Finding a pretrained model, by a hub's name or in a folder, and making sure it is only data."""

import hashlib
import json
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from plframe import InputError, Notice

_FETCHED = ["*.json", "*.txt", "*.model", "*.safetensors"]
_SKIPPED = ["onnx/*", "openvino/*"]
_HUB_SECONDS = 10
_UNUSED = re.compile(r"pooler|mask_token|masked_spec_embed|num_batches_tracked")


class Pretrained:
    """A frozen encoder. Its fitted state is the revision, and never the weights."""

    model: str
    revision: str | None

    def fit(self, values: Sequence[Any]) -> Self:
        self.revision_ = _find(self.model, self.revision)[1]
        return self

    def fingerprint(self) -> str:
        return f"{self.model} at revision {self._found()[1]}"

    def _found(self) -> tuple[Path, str]:
        """The revision that it was fitted with, if that can still be had."""
        try:
            return _find(self.model, getattr(self, "revision_", self.revision))
        except _Unavailable:
            if not hasattr(self, "revision_"):
                raise
        return _find(self.model, self.revision)


class _Unavailable(InputError):
    pass


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(
            f'It needs the extra `pretrained`, as in pip install ".[pretrained]": {error}.'
        ) from error


def quietly(load: Any, *arguments: Any, **options: Any) -> Any:
    """The library would print a bar and a table of the weights that it read."""
    logging = library("transformers.utils.logging")
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return load(*arguments, trust_remote_code=False, local_files_only=True, **options)
    except (OSError, ValueError, RuntimeError, library("safetensors").SafetensorError) as error:
        raise InputError(f"The model cannot be loaded: {str(error).splitlines()[0]}") from error
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def _find(model: str, revision: str | None) -> tuple[Path, str]:
    """The model's folder and revision: a hub's commit, or a digest of a folder's files."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _from_hub(model, revision)
        return _checked(folder, model), folder.name
    files = sorted(path for pattern in _FETCHED for path in folder.rglob(pattern))
    stamps = tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in files)
    return _checked(folder, model), _digest(stamps)


@lru_cache(maxsize=16)
def _digest(stamps: tuple[tuple[Path, int, int], ...]) -> str:
    total = hashlib.sha256()
    for path, _, _ in stamps:
        with path.open("rb") as stream:
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()[:40]


def _from_hub(model: str, revision: str | None) -> Path:
    hub = library("huggingface_hub")
    wanted = {"revision": revision, "allow_patterns": _FETCHED, "ignore_patterns": _SKIPPED}
    try:
        folder = Path(hub.snapshot_download(model, local_files_only=True, **wanted))
        if not _missing_part(folder):
            return folder
    except library("huggingface_hub.errors").HFValidationError:
        raise InputError(
            f"{model!r} is neither a folder nor the name of a model on a hub."
        ) from None
    except OSError:
        pass  # It has not been downloaded yet.
    try:
        hub.model_info(model, revision=revision, timeout=_HUB_SECONDS)  # The download has no limit.
        warnings.warn(f"Downloading the model {model}, once.", Notice, stacklevel=2)
        silently = library("huggingface_hub.utils").disable_progress_bars
        with nullcontext() if sys.stderr.isatty() else silently():
            return Path(hub.snapshot_download(model, **wanted))
    except Exception as error:
        refused = getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404)
        cause = "the hub does not offer it" if refused else "the hub cannot be reached"
        raise _Unavailable(
            f"The model {model!r} is no folder and is not cached, and {cause} "
            f"({type(error).__name__}). Check the name, run once with a connection, or copy the "
            "model's folder here and give it as model=FOLDER."
        ) from error


def _missing_part(folder: Path) -> str | None:
    """The libraries would go on without it, with defaults or an empty vocabulary."""

    def read(name: str) -> Any:
        try:
            return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}
        except ValueError as error:
            raise InputError(f"{folder / name} is damaged: {error}") from error

    def has(*patterns: str) -> bool:
        return any(any(folder.glob(pattern)) for pattern in patterns)

    modules, config = read("modules.json"), read("config.json")
    shards = read("model.safetensors.index.json").get("weight_map", {}).values()
    settings = [
        f"{m['path']}/config.json" for m in modules if m["path"] and "Normalize" not in m["type"]
    ]
    wanted = {name: has(name) for name in (*shards, *settings)} | {
        "its weights": has("*.safetensors", "*/*.safetensors"),
        "config.json": bool(config or modules),
        "modules.json": bool(modules) or not has("sentence_bert_config.json", "1_Pooling"),
        "its vocabulary": has("tokenizer.json", "vocab.*", "*.model", "preprocessor_config.json")
        or "vocab_size" not in config,
    }
    return next((name for name, found in wanted.items() if not found), None)


def whole_network(cls: Any, folder: Path, **options: Any) -> Any:
    """Where the weights do not fit the architecture, the library leaves random ones in silence."""
    network, report = quietly(
        cls.from_pretrained, folder, use_safetensors=True, output_loading_info=True, **options
    )
    if missing := sorted(name for name in report["missing_keys"] if not _UNUSED.search(name)):
        raise InputError(
            f"The weights in {folder} do not fit its architecture, {type(network).__name__}: "
            f"{len(missing)} of its parts have none, such as {missing[0]}."
        )
    return network


@contextmanager
def running(network: Any, takes: str, example: str) -> Iterator[None]:
    """A network that wants other inputs, or gives other outputs, is refused by name."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"It cannot run {type(network).__name__}, which is no network of {takes} "
            f"({error}). Choose one such as {example}."
        ) from error


def best_device(device: str | None) -> str:
    torch = library("torch")
    return device or (
        "cuda"
        if torch.cuda.is_available()
        else "mps"
        if torch.backends.mps.is_available()
        else "cpu"
    )


def _checked(folder: Path, model: str) -> Path:
    for path in (*folder.rglob("pytorch_model*.bin"), folder / "config.json"):
        if not any(path.parent.glob("*.safetensors")):
            raise InputError(
                f"{model!r} has no weights in safetensors format. Pickled weights can run code, "
                "and are never loaded."
            )
    if part := _missing_part(folder):
        raise InputError(f"{model!r} lacks {part}. It may be partly downloaded: fetch it again.")
    listed = folder / "modules.json"
    modules = json.loads(listed.read_bytes()) if listed.is_file() else []
    if foreign := [
        m["type"] for m in modules if not m["type"].startswith("sentence_transformers.")
    ]:
        raise InputError(f"{model!r} needs code of its own ({foreign[0]}), which is never run.")
    return folder
