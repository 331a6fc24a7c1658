import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import cli, write
from plframe import InputError
from plframe.io import read_data
from plframe.runtime.sounds import Clips, as_wav
from plframe_builtins.encoders.sound import Sound
from recordings import call, write_recordings

soundfile = pytest.importorskip("soundfile")


def test_from_recordings_and_species_lists_to_labelled_calls_and_a_model():
    truth = write_recordings()
    run = [
        "calls.csv",
        "--audio",
        "recording",
        "--start",
        "start",
        "--end",
        "end",
        "--groups",
        "recording",
    ]
    run += ["--group-labels", "heard.csv", "--group-rule", "complete", "--members", "kernel"]
    cli("disambiguate", *run, "-o", "labels.csv")
    cli("fit", *run, "-o", "m.plf")
    cli("predict", "m.plf", "calls.csv", "-o", "new.csv")
    for name in ("labels.csv", "new.csv"):
        assert (
            pd.read_csv(name)["label"].tolist() == truth and pd.read_csv(name).columns[0] == "call"
        )
    assert "recording" in cli("disambiguate", *run, "-o", "0.wav", code=2).output


def test_a_raven_table_of_one_long_recording_reads_only_its_stretches():
    soundfile.write("long.wav", np.tile(call("owl"), 1200), 16_000)
    write(
        "r.txt",
        "Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\n1\t3,5\t4\towl\n2\t590\t591\twren\n",
    )
    tracemalloc.start()
    data = read_data("r.txt", audio="long.wav", start="Begin Time (s)", end="End Time (s)")
    lengths, peak = (
        [len(clip.samples) for clip in Clips([*data.X["recording"]])],
        tracemalloc.get_traced_memory()[1],
    )
    tracemalloc.stop()
    assert lengths == [8_000, 16_000] and peak < Path("long.wav").stat().st_size / 2
    cell = data.X["recording"][0]
    np.testing.assert_array_equal(*(clip.samples for clip in Clips([cell, as_wav(cell)])))


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("none.wav,0,1", "does not exist"),
        ("text.wav,0,1", "is damaged"),
        ("empty.wav,,", "is empty"),
        ("silent.wav,,", "is silent"),
        ("good.wav,0.2,3", "is 0.50 s long"),
        ("good.wav,0.4,0.1", "has no stretch"),
    ],
)
def test_a_bad_clip_is_named_with_its_row(row, problem):
    for name, samples in {
        "good": call("owl"),
        "empty": np.zeros(0),
        "silent": np.zeros(900),
    }.items():
        soundfile.write(f"{name}.wav", samples, 16_000)
    write("text.wav", "no sound")
    write("d.csv", f"file,from,to,labels\ngood.wav,0,0.5,owl\n{row},wren\n")
    with pytest.raises(InputError, match=f"line 3.*{row.partition(',')[0]} {problem}"):
        read_data("d.csv", audio="file", start="from", end="to")


def test_loudness_changes_no_feature():
    loud, quiet = Sound().fit([]).encode([(gain * call("owl"), 16_000) for gain in (1, 0.01)])
    np.testing.assert_allclose(loud, quiet, atol=1e-4)
