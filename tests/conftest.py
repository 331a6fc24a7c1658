import gc
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from plframe.registry import discovery

gc.set_threshold(50_000)  # as the command line does
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The tests' processes already fill the cores.

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **_COMMON)
settings.register_profile("thorough", max_examples=1000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("torch"):
        pytest.importorskip("torch", reason="needs PyTorch: run `tox -e torch`")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("PLFRAME_DATA", "")
    if not (Path(folder) / "lost.mat").is_file():
        stop = pytest.fail if os.environ.get("CI") and folder else pytest.skip
        stop("needs the published data sets: set PLFRAME_DATA to their folder")
    return Path(folder)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLFRAME_CACHE", str(tmp_path / "downloads"))


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Lay out a distribution as pip would, in a folder that this process and its children see."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))

    def install(name, source):
        module = f"{name.replace('-', '_')}_{tmp_path.name}".lower()
        (site / f"{module}.py").write_text(source)
        info = site / f"{name.replace('-', '_')}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[plframe]\nplugin = {module}\n")
        monkeypatch.syspath_prepend(site)  # drops the import system's listing of the folder
        discovery.discover.cache_clear()

    yield install
    discovery.discover.cache_clear()


@pytest.fixture
def cluster(tmp_path):
    """Starts a Dask scheduler and two workers on loopback. Gives its address and the workers."""
    distributed = pytest.importorskip("distributed")
    file, processes = tmp_path / "scheduler.json", []

    def start(**environment):
        folder = tmp_path / "workers"  # They share no files with the test.
        folder.mkdir()
        environment |= {"DASK_TEMPORARY_DIRECTORY": str(folder)}
        quiet = {"stderr": subprocess.DEVNULL, "env": os.environ | environment, "cwd": folder}
        local = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            file,
        ]
        dask = [sys.executable, "-m", "dask"]
        processes.append(subprocess.Popen([*dask, "scheduler", "--port", "0", *local], **quiet))
        deadline = time.monotonic() + 120
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        worker = [*dask, "worker", "--nthreads", "1", "--no-nanny", *local]
        processes.extend(subprocess.Popen(worker, **quiet) for _ in range(2))
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        return address, processes[1:]

    yield start
    for process in processes:
        process.kill()
        process.wait()
