"""The manual leaves nothing out."""

import re

import pytest

from docs.generate import DOCS, NOTICE, PAGES
from helpers import ROOT, builtin
from plframe.registry import KINDS


def read(*pages):
    return "".join((DOCS / page).read_text("utf-8") for page in pages)


@pytest.mark.parametrize("page", PAGES)
def test_a_generated_page_is_current(page):
    assert read(page) == NOTICE + PAGES[page](), "run python tests/docs/generate.py"


def test_every_page_is_in_the_sites_menu():
    listed = re.findall(r"[\w/-]+\.md", (ROOT / ".mkdocs.yml").read_text("utf-8"))
    assert sorted(listed) == sorted(p.relative_to(DOCS).as_posix() for p in DOCS.rglob("*.md"))


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md"])
def test_links_from_outside_the_site_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#]+)#?([^)]*)\)", (ROOT / page).read_text("utf-8"))
    assert links
    for path, anchor in links:
        assert (ROOT / path).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (ROOT / path).read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_public_name_and_component_is_documented():
    import plframe.datasets
    import plframe.evaluation
    import plframe.io
    import plframe.labelling
    import plframe.store
    import plframe.testing

    reference = read("reference/api.md").split()
    modules = plframe.datasets, plframe.evaluation, plframe.io, plframe.labelling, plframe.store
    for module in (*modules, plframe.testing):
        assert {f"{module.__name__}.{name}" for name in module.__all__} <= set(reference)
    homes = "plframe", "plframe.io", "plframe.labelling", "plframe.store"
    for name in plframe.__all__:
        assert {f"{home}.{name}" for home in homes} & set(reference), name
    pages = read(
        *(f"reference/{page}.md" for page in ("components", "exports", "experiments")),
        "explanation/auto.md",
    )
    names = [name for kind in (*KINDS, "preset") for name in builtin(kind)]
    assert [name for name in names if not re.search(f"`{name}[`:]", pages)] == []
