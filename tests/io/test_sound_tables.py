"""Each stretch must be the right sound."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import plframe
from helpers import expecting, write
from plframe import InputError, PlframeWarning
from plframe.io import read_data
from plframe.runtime.sounds import Clips

RATE = 8_000
BEGIN, END = "Begin Time (s)", "End Time (s)"


def tones(*hertz):
    """A second of each."""
    return np.concatenate([np.sin(2 * np.pi * each * np.arange(RATE) / RATE) / 2 for each in hertz])


def record(name, *hertz):
    soundfile.write(name, tones(*hertz), RATE)
    return name


def heard(data):
    clips = Clips([*data.X.select_dtypes(object).iloc[:, 0]])
    return [round(np.abs(np.fft.rfft(x)).argmax() * rate / len(x), -2) for x, rate in clips]


def raven(name, starts, **columns):
    times = {BEGIN: np.add(starts, 0.1), END: np.add(starts, 0.9)}
    species = ["wren", "lark", "owl"][: len(starts)]
    frame = pd.DataFrame({"Selection": np.arange(len(starts)) + 1, **times, "Species": species})
    frame.assign(**columns).to_csv(name, sep="\t", index=False)
    return name


@expecting("cannot be trusted")
@pytest.mark.parametrize("options", [{}, {"audio": "Begin Path", "start": BEGIN, "end": END}])
def test_a_raven_table_that_spans_files(options):
    files = {"Begin Path": [record("a.wav", 300, 400), "a.wav", record("b.wav", 500, 600, 700)]}
    table = raven("t.txt", [0, 1, 2], **files, **{"File Offset (s)": [0.1, 1.1, 0.1]})
    data = read_data(table, **options)
    assert heard(data) == [300, 400, 500]
    model = plframe.fit(data, predictor="knn:n_neighbors=1")
    assert plframe.predict(model, table).label.tolist() == ["wren", "lark", "owl"]
    with pytest.raises(InputError, match="a table of several recordings"):
        read_data(table, audio="a.wav")
    with pytest.raises(InputError, match="add the measurement 'File Offset"):
        read_data(raven("t.txt", [0, 1, 2], **files), **options)


def test_a_selection_has_its_own_channel():
    soundfile.write("two.wav", np.column_stack([tones(600, 600), tones(2500, 900) / 4]), RATE)
    assert heard(read_data(raven("t.txt", [0, 0, 1], Channel=[1, 2, 2]), audio="two.wav")) == [
        600,
        2500,
        900,
    ]
    with pytest.raises(InputError, match=r"line 3.*has no channel 3"):
        read_data(raven("t.txt", [0, 0], Channel=[1, 3]), audio="two.wav")


def test_several_tables_at_once():
    tables = [raven(f"{name}.Table.1.selections.txt", [0, 1]) for name in "ab"]
    sounds = [record("a.wav", 300, 400), record("b.flac", 500, 600)]
    data = read_data([tables[0], raven("quiet.txt", []), tables[1]])
    assert heard(data) == [300, 400, 500, 600] and data.ids[2] == f"{tables[1]}/1"
    others = [raven(f"{name}.txt", [0, 1]) for name in "cd"]
    assert heard(read_data(others, audio=sounds[::-1])) == [500, 600, 300, 400]
    for wrong in (sounds[::-1], sounds[:1]):
        with pytest.raises(InputError, match="which is named after"):
            read_data(tables, audio=wrong)
    with pytest.raises(InputError, match="2 recordings for 1 table"):
        read_data(tables[0], audio=sounds)
    Path("b.flac").unlink()
    with pytest.raises(InputError, match=r"Only one of .* says where its sound is"):
        read_data(tables)


def test_audacitys_label_track():
    lines = ["0,1\t0,9\twren", "\\\t200\t900", "1.1\t1.9\towl", "1.1\t1.9\tlark", "1.5\t1.5\towl"]
    data = read_data(write("dawn.txt", "\r\n".join(lines)))
    assert [sorted(each) for each in data.y] == [["wren"], ["lark", "owl"], ["owl"]]
    assert data.X.shape[1] == 0
    record("dawn.wav", 300, 400)
    with pytest.warns(PlframeWarning, match="1 label of a point in time.*line 5"):
        assert heard(read_data("dawn.txt")) == [300, 400]


@pytest.mark.parametrize(
    "header",
    [
        "Start (s),End (s),Scientific name,Common name,Confidence,File",
        "start,end,scientific_name,common_name,confidence,filepath",
        f"{BEGIN},{END},Species Code,Common Name,Confidence,Begin Path",
    ],
)
def test_birdnets_windows(header):
    rows = ["0,1,Avis una,Wren,0.6", "1,2,Avis una,Wren,0.3", "1,2,Avis altera,Owl,0.4"]
    write("t.csv", "\n".join([header, *(row + ",C:\\far\\dawn.wav" for row in rows)]))
    data = read_data("t.csv")
    assert [sorted(each) for each in data.y] == [["Wren"], ["Owl", "Wren"]] and not data.X.shape[1]
    record("dawn.wav", 300, 400)
    assert heard(data := read_data("t.csv")) == [300, 400] and data.X.shape[1] == 1


def chirps(name):
    """Its frames differ in size, and lean on one another."""
    rng, times = np.random.default_rng(0), np.arange(6 * 22_050) / 22_050
    sound = np.sin(2_000 * times**2) * (times % 0.6 > 0.3) / 2 + rng.normal(0, 0.002, len(times))
    sound[:4_000] = rng.normal(0, 0.3, 4_000)
    soundfile.write(name, sound, 22_050, bitrate_mode="VARIABLE", compression_level=0.8)
    return soundfile.read(name)[0]


def test_a_stretch_of_an_mp3_is_as_in_the_whole():
    whole = chirps("a.mp3")
    for start in np.arange(0.32, 5.5, 0.6).round(2):
        samples, rate = Clips([f"a.mp3#t={start},{start + 0.25}"])[0]
        expected = whole[round(start * rate) :][: len(samples)]
        np.testing.assert_allclose(samples, expected, atol=0.01)


def test_an_mp3_that_states_no_length_is_never_cut_short():
    chirps("a.mp3")
    content = Path("a.mp3").read_bytes()
    second_frame = content.index(content[:2], content.index(b"LAME"))
    Path("a.mp3").write_bytes(content[second_frame:])
    assert len(Clips(["a.mp3#t=0.1,0.5"])[0].samples) == 8_820
    for cell in ("a.mp3", "a.mp3#t=5,5.5"):
        with pytest.raises(InputError, match="states no length"):
            Clips([cell])[0]
