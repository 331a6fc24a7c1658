"""Synthetic bird calls."""

import numpy as np
import pandas as pd
import pytest

PITCHES = {"owl": 400, "robin": 1500, "wren": 3000}


def call(name, rate=16_000, seed=0):
    rng, time = np.random.default_rng(seed), np.arange(rate // 2) / rate
    return 0.4 * np.sin(2 * np.pi * PITCHES[name] * rng.uniform(0.95, 1.05) * time) + rng.normal(
        0, 0.02, len(time)
    )


def write_recordings():
    """Nine, in all formats, each with four calls of two species."""
    soundfile = pytest.importorskip("soundfile")
    rows, heard = [], []
    for n in range(9):
        species, rate = (
            [[*PITCHES][(n + i % 2) % 3] for i in range(4)],
            (16_000, 44_100, 22_050)[n // 3],
        )
        sound = np.concatenate([call(name, rate, 4 * n + i) for i, name in enumerate(species)])
        soundfile.write(
            file := f"{n}.{['wav', 'flac', 'ogg', 'mp3'][n % 4]}",
            np.tile(sound[:, None], 1 + n % 2),
            rate,
        )
        rows += [(f"c{n}-{i}", file, i / 2, i / 2 + 0.5, name) for i, name in enumerate(species)]
        heard.append((file, "|".join(species[:2])))
    pd.DataFrame(rows, columns=["call", "recording", "start", "end", "truth"]).to_csv(
        "calls.csv", index=False
    )
    pd.DataFrame(heard, columns=["recording", "species"]).to_csv("heard.csv", index=False)
    return [row[-1] for row in rows]
