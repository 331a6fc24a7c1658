"""The real models. They are downloaded once, into the Hugging Face cache."""

import json
import os
import shutil
import socket
import subprocess
import zipfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import cli, spawn, write
from plframe import InputError, Notice, PartialLabelClassifier, PlframeWarning
from plframe.io import load_model, save_model
from plframe.runtime.pictures import noise_picture
from plframe.runtime.sounds import noise_clip
from plframe.testing import check_component
from plframe_builtins.encoders.sentence import Sentence
from plframe_builtins.encoders.sound import Sound
from plframe_builtins.encoders.vision import Vision

pytestmark = pytest.mark.pretrained

TEXTS = ["The cat purrs.", "A kitten naps.", "Stocks fell sharply.", "The bank raised rates."]
LABELS = ["pets", "pets", "money", "money"]


@pytest.fixture(autouse=True)
def libraries():
    if not find_spec("sentence_transformers"):
        stop = pytest.fail if os.environ.get("TOX_ENV_NAME") == "pretrained" else pytest.skip
        stop("needs the extra `pretrained`: tox -e pretrained")


@pytest.fixture
def folder():
    return shutil.copytree(Sentence().fit([])._found()[0], Path("model").absolute())


def nearest(encoder):
    return PartialLabelClassifier(predictor="knn:n_neighbors=1", encoder=encoder)


@pytest.mark.parametrize("name", ["sentence", "vision"])
def test_conformance(name):
    check_component(name, examples=2)


def test_sentence_gives_its_librarys_embeddings_and_counts_what_it_cuts():
    from sentence_transformers import SentenceTransformer

    encoder, texts = Sentence().fit([]), [*TEXTS, "cat " * 254, "cat " * 255]
    np.testing.assert_allclose(
        encoder.encode(texts), SentenceTransformer(encoder.model).encode(texts), atol=1e-5
    )
    for _ in range(2):  # The second time from the cache.
        with pytest.warns(Notice, match="^1 text .* past the model's length"):
            model = nearest("sentence").fit(texts, [*LABELS, "pets", "pets"])
    assert model.predict(["My puppy sleeps.", "Inflation is up."]).tolist() == ["pets", "money"]


def test_a_model_file_names_the_revision_and_holds_no_weights():
    save_model(nearest("sentence").fit(TEXTS, LABELS), "m.plf")
    with zipfile.ZipFile("m.plf") as archive:
        (stored,) = json.loads(archive.read("model.json"))["model"]["encoders"].values()
    assert len(stored["state"]["revision_"]) == 40 and Path("m.plf").stat().st_size < 100_000
    assert "\npets," in cli("predict", "m.plf", write("new.csv", "text\nMy puppy sleeps.\n")).stdout


def test_a_folder_that_has_changed_is_reported(folder):
    save_model(nearest(Sentence(str(folder))).fit(TEXTS, LABELS), "m.plf")
    with (folder / "config.json").open("a") as stream:
        stream.write("\n")
    with pytest.warns(PlframeWarning, match="in training, but that is now"):
        load_model("m.plf").predict(TEXTS)


def test_pickled_weights_are_refused(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="Pickled weights"):
        nearest(Sentence(str(folder))).fit(TEXTS, LABELS)


@pytest.mark.parametrize("file", ["modules.json", "config.json"])
def test_a_models_own_code_is_not_run(folder, file):
    (folder / "custom.py").write_text(f"open({str(Path('ran').absolute())!r}, 'w')")
    content = json.loads((folder / file).read_text())
    if file == "modules.json":
        content[0]["type"] = "custom.Module"
    else:
        content |= {
            "model_type": "custom",
            "auto_map": {"AutoConfig": "custom.C", "AutoModel": "custom.M"},
        }
    (folder / file).write_text(json.dumps(content))
    with pytest.raises(InputError, match="code"):
        nearest(Sentence(str(folder))).fit(TEXTS, LABELS)
    assert not Path("ran").exists()


def test_offline_with_no_cached_model():
    pd.DataFrame({"text": TEXTS, "label": LABELS}).to_csv("t.csv", index=False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Ours, and never listening.
        offline = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HOME": "empty",
            "HF_HUB_CACHE": "empty",
            "no_proxy": "*",
        }
        process = spawn(
            "disambiguate",
            "t.csv",
            "--encoder",
            "sentence",
            stderr=subprocess.PIPE,
            env=os.environ | offline,
        )
        error = process.communicate(timeout=120)[1]
    assert process.returncode == 2 and "cannot be reached" in error and "model=FOLDER" in error


def test_photographs(real_data):
    scenes = real_data / "votes/scenes"
    items = pd.read_csv(scenes / "items.csv").query("truth in ['coast', 'street']")[:28]
    items = items.assign(image=[scenes / path for path in items["image"]])
    items[:16].rename(columns={"truth": "label"}).to_csv("t.csv", index=False)
    items[16:].to_csv("new.csv", index=False)
    cli("fit", "t.csv", "--image", "image", "--predictor", "knn:n_neighbors=3", "-o", "m.plf")
    cli("predict", "m.plf", "new.csv", "-o", "out.csv")
    assert (pd.read_csv("out.csv")["label"] == items["truth"][16:].to_numpy()).mean() > 0.9


@pytest.mark.parametrize(
    "lost", [["vocab.txt", "tokenizer.json"], ["1_Pooling/config.json"], ["modules.json"]]
)
def test_a_partly_downloaded_model_is_refused(folder, lost):
    for name in lost:
        (folder / name).unlink()
    with pytest.raises(InputError, match="partly downloaded"):
        nearest(Sentence(str(folder))).fit(TEXTS, LABELS)


def test_weights_that_do_not_fit_the_architecture_are_refused(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 8}))
    with pytest.raises(InputError, match="do not fit its architecture"):
        nearest(Sentence(str(folder))).fit(TEXTS, LABELS)


def test_a_prefix_goes_before_each_text_and_into_the_caches_key():
    plain, prefixed = Sentence().fit([]), Sentence(prefix="query:").fit([])
    np.testing.assert_allclose(
        prefixed.encode(["a cat"]), plain.encode(["query: a cat"]), atol=1e-6
    )
    assert plain.fingerprint() != prefixed.fingerprint()


def tiny_picture_model(kind, **changes):
    import transformers

    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    config = transformers.AutoConfig.for_model(kind, image_size=32, patch_size=8, **sizes)
    transformers.AutoModel.from_config(config).save_pretrained("tiny")
    write(
        "tiny/preprocessor_config.json",
        json.dumps({"image_processor_type": "ViTImageProcessor", "size": 32}),
    )
    write(
        "tiny/config.json", json.dumps(json.loads(Path("tiny/config.json").read_text()) | changes)
    )
    return Vision(str(Path("tiny").absolute())).fit([])


def test_a_masked_autoencoder_sees_every_patch():
    encoder, pictures = tiny_picture_model("vit_mae"), [noise_picture("a")]
    np.testing.assert_array_equal(encoder.encode(pictures), encoder.encode(pictures))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"model_type": "siglip2"}, "NaFlex"),
        ({"pretrained_cfg": {}}, "timm"),
        ({"model_type": "dinov2"}, "do not fit"),
    ],
)
def test_picture_models_that_cannot_be_run_say_why(changes, reason):
    with pytest.raises(InputError, match=reason):
        tiny_picture_model("vit", **changes).encode([noise_picture("a")])


def test_class_names_have_the_networks_length_whatever_the_tokenizer_states():
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.SiglipConfig(text_config=sizes, vision_config=sizes)
    transformers.SiglipModel(config).save_pretrained("tiny")
    write(
        "tiny/preprocessor_config.json", json.dumps({"image_processor_type": "ViTImageProcessor"})
    )
    found = []
    for length in (64, 10**30):  # SigLIP's, and SigLIP 2's
        words = {word: place for place, word in enumerate(["[PAD]", "[UNK]", "cat", "big"])}
        transformers.BertTokenizer(vocab=words, model_max_length=length).save_pretrained("tiny")
        found.append(Vision(str(Path("tiny").absolute())).fit([]).encode_names(["cat", "big cat"]))
    np.testing.assert_allclose(*found, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*mel filter")
def test_asts_padding_is_not_averaged_in():
    import torch
    import transformers

    config = transformers.ASTConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    network, extractor = transformers.ASTModel(config), transformers.ASTFeatureExtractor()
    for name, weights in network.named_parameters():
        if "patch" not in name:
            weights.data.zero_()
    network.save_pretrained("tiny")
    extractor.save_pretrained("tiny")
    clip = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)
    found = Sound(str(Path("tiny").absolute())).fit([]).encode([(clip, 16_000)])[0]
    # With no other weights, each layer is the patches themselves. A second fills 98 frames.
    frames = extractor(clip, sampling_rate=16_000, return_tensors="pt")["input_values"][:, :98]
    with torch.no_grad():
        expected = network.embeddings.patch_embeddings(frames)[0].mean(0)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("encoder", [Sound, Vision])
def test_a_model_that_cannot_be_run_is_refused(encoder):
    tiny_picture_model("vit", model_type="clap")
    value = noise_clip("a") if encoder is Sound else noise_picture("a")
    with pytest.raises(InputError, match=r"cannot run CLAP|no model of pictures"):
        encoder(str(Path("tiny").absolute())).fit([]).encode([value])
