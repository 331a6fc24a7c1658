import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from plframe.registry import discovery

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **_COMMON)
settings.register_profile("thorough", max_examples=1000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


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
