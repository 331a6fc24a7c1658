"""Data that is too large to fit on, or for one machine: `--fit-rows`, and a cluster."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from baselines import synthetic
from pyarrow import parquet
from waiting import beside_the_release, plframe

from plframe import labelling
from plframe.data import Dataset
from plframe.datasets import load
from plframe.io.set_cells import set_cells


def write_parquet(name, n):
    """n × 32, with an id and candidate sets of 20 classes. Each million has its own noise."""
    parts = []
    for start in range(0, n, 10**6):
        X, sets = synthetic(min(n - start, 10**6), 32, 20, part=start)
        table = pd.DataFrame(X).add_prefix("x")
        table.insert(0, "id", start + np.arange(len(X)))
        table["labels"] = set_cells(sets.mask, np.array([f"c{each}" for each in sets.classes]))
        part = pa.Table.from_pandas(table, preserve_index=False)
        parts = parts or [parquet.ParquetWriter(name, part.schema)]
        parts[0].write_table(part)
    parts[0].close()


def ten_million():
    words = "--fit-rows", "10000", "-o", "out.parquet", "--prevalence", "shares.csv"
    with beside_the_release():
        figures = []
        for n in (10**6, 10**7):
            write_parquet("rows.parquet", n)
            review = "--review", "review.csv", "--audit", "100"
            figures.append(plframe("disambiguate", "rows.parquet", *words, *review, runs=1))
            print(f"{n:,} × 32: {figures[-1][0]:.0f} s, {figures[-1][1]:.2f} GB", flush=True)
        print(f"    ten times the rows: {figures[1][0] / figures[0][0]:.1f}× as long")


def sample_costs(name, data, sizes):
    for size in (*sizes, None):
        start = time.perf_counter()
        table = labelling.disambiguate(data, fit_rows=size)
        seconds, right = time.perf_counter() - start, table["label"] == data.truth
        bins = (table["confidence"] - right).groupby((table["confidence"] * 10).clip(0, 9.9) // 1)
        error = bins.sum().abs().sum() / len(right)
        print(
            f"{name}, fit on {size or 'all'}: accuracy {right.mean():.3f}, "
            f"calibration error {error:.3f}, {seconds:.0f} s",
            flush=True,
        )


def fit_rows_letter():
    data = load(Path(os.environ["PLFRAME_DATA"], "letter.csv"), ambiguate="p=0.7,r=2")
    sample_costs("letter", data, (1_000, 3_000, 10_000))


def fit_rows_million():
    data = Dataset(*synthetic(10**6, 32, 20, labelled=True))
    sample_costs("1,000,000 × 32", data, (3_000, 10_000, 100_000))


def two_workers():
    from distributed import LocalCluster

    with beside_the_release():
        Path("parts").mkdir()
        write_parquet("known.parquet", 2_000)
        for part in range(6):
            write_parquet(f"parts/{part}.parquet", 150_000)
        plframe("fit", "known.parquet", "-o", "model.plf", runs=1)
        seconds = []
        for n in (1, 2):
            local = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
            with LocalCluster(n_workers=n, **local) as cluster:
                words = "-o", f"out{n}", "--scheduler", cluster.scheduler_address
                seconds.append(plframe("predict", "model.plf", "parts", *words, runs=1)[0])
        rate = 900_000 / seconds[0]
        print(f"one worker: {rate:,.0f} rows a second; two: {seconds[0] / seconds[1]:.2f}× as fast")
