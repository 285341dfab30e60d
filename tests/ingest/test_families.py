"""Which pages indexing takes for versions of each other, and that this holds through every kind of change."""

import random
from collections import defaultdict

import pytest

import twofold
from twofold import Page
from twofold.ingest import generations
from twofold.ingest.families import grouping, updating
from twofold.ingest.families.description import provisional_lineage
from twofold.stores.lineage import LARGEST_FAMILY, PageLineage, size_of_largest_family


def prose(seed, words=80):
    return " ".join(random.Random(seed).choices([f"word{number}" for number in range(3000)], k=words))


def page(page_id, text, title="Setup", **metadata):
    return Page(page_id, f"# {title}\n\n{text}", title=title, metadata=metadata)


def lineages(kb):
    return {found.page: found.lineage for found in kb._store.lineages(kb._store.generation(), (), None)}


def families(kb):
    """Those of more than one page."""
    by_number = defaultdict(list)
    for page_id, lineage in sorted(lineages(kb).items()):
        by_number[lineage.family].append(page_id)
    return sorted(pages for pages in by_number.values() if len(pages) > 1)


def largest(kb):
    return size_of_largest_family(kb._store.record(LARGEST_FAMILY))


A, B, C = prose(1), prose(2), prose(3)


@pytest.mark.parametrize(
    "relatives",
    [
        [page("d/v1/a.md", A), page("d/v2/a.md", f"{A} {B} {C}")],
        [page("d/v1/a.md", A), page("d/v2/a.md", A, title="Installing")],
        [page("d/v1/a.md", A), page("d/v2/moved/b.md", A)],
        [page("d/a.md", A), page("d/v1/a.md", A)],
        [page("d/a.md", A, title="Installing", version=2), page("d/v1/a.md", A)],
        [page("new/a.md", A, title="Installing", version=2), page("old/a.md", A, version=1)],
        [page("17", A, title="Setup of 1.2", version="1.2"), page("42", A, title="Setup of v1.3", version="1.3")],
        [page("d/v1/a.md", f"{A} {B}"), page("d/v2/a.md", f"{B} {C}"), page("d/v3/a.md", f"{C} {prose(4)}")],
    ],
)
def test_versions_of_a_page_are_one_family(kb, relatives):
    kb.add(relatives)
    assert families(kb) == [sorted(relative.id for relative in relatives)]


@pytest.mark.parametrize(
    "strangers",
    [
        [page("d/v1/a.md", A), page("d/v2/a.md", B)],
        [page("d/a.md", A), page("d/v1/a.md", B)],
        [page("d/v1/a.md", A), page("d/v1/b.md", A)],
        [page("d/v1/a.md", A), page("d/v2/b.md", A, title="Installing")],
        [page("printer/v1/a.md", A), page("camera/v2/a.md", A)],
        [page("printer/a.md", A, version=1), page("camera/a.md", A, version="1.0")],
        [page("d/10/a.md", A), page("d/11/a.md", A)],
        [page(f"d/v{n}/a.md", text, title="What is new in this release") for n, text in enumerate(["Maps.", "Tabs."])],
    ],
)
def test_other_pages_are_not(kb, strangers):
    kb.add(strangers)
    assert families(kb) == []


SITE = [
    *(page(f"d/v{version}/a.md", A) for version in (1, 2, 3)),
    page("d/a.md", A),
    page("d/v1/b.md", B),
    page("d/v2/renamed.md", B),
    page("d/v3/b.md", C),
    page("d/b.md", C),
    page("d/plain.md", B),
]
SITE_FAMILIES = [
    ["d/a.md", "d/v1/a.md", "d/v2/a.md", "d/v3/a.md"],
    ["d/b.md", "d/v3/b.md"],
    ["d/v1/b.md", "d/v2/renamed.md"],
]


@pytest.mark.parametrize("seed", range(4))
def test_any_history_ends_in_the_families_of_a_fresh_index(kb, tmp_path, embedder, seed):
    chance = random.Random(seed)
    kb.add(SITE[0])
    for _ in range(12):
        changed = chance.choice(SITE)
        if chance.random() < 0.3:
            kb.delete(changed.id)
        else:
            kb.add(page(changed.id, chance.choice([A, B, C]), title=chance.choice(["Setup", "Installing"])))
        after_the_change = lineages(kb), largest(kb)
        updating.regroup(kb._store, kb._store.generation())
        assert (lineages(kb), largest(kb)) == after_the_change
    for final in chance.sample(SITE, len(SITE)):
        kb.add(final)
    with twofold.open(tmp_path / "fresh", embedder=embedder) as fresh:
        fresh.add(SITE)
        assert lineages(kb) == lineages(fresh)
    assert families(kb) == SITE_FAMILIES


def test_a_page_whose_versions_are_deleted_has_no_family(kb):
    kb.add(SITE)
    assert largest(kb) == 4
    kb.delete([f"d/v{version}/a.md" for version in (1, 2, 3)])
    assert ("d/a.md" in lineages(kb), largest(kb)) == (False, 2)
    kb.delete(list(lineages(kb)))
    assert kb._store.record(LARGEST_FAMILY) is None


def test_families_survive_a_rebuild_and_an_export(kb, tmp_path, embedder):
    kb.add(SITE)
    before, generation = lineages(kb), kb._store.generation()
    kb.configure(chunk_tokens=100)
    kb.sync()
    assert kb._store.generation() != generation
    assert lineages(kb) == before
    kb.export_to(tmp_path / "export.gz")
    with twofold.open(tmp_path / "imported", embedder=embedder) as imported:
        imported.import_from(tmp_path / "export.gz")
        assert (lineages(imported), largest(imported)) == (before, 4)


def test_the_next_run_finishes_an_interrupted_one(kb, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    kb.add(page("start.md", C))
    with monkeypatch.context() as patched:
        patched.setattr(updating, "regroup", interrupt)
        with pytest.raises(KeyboardInterrupt):
            kb.add(SITE)
    assert families(kb) != SITE_FAMILIES
    kb.sync()
    assert families(kb) == SITE_FAMILIES


def test_a_site_without_versions_stores_nothing_about_them(kb):
    kb.add([page("a.md", A), page("b.md", A)])
    kb.delete("b.md")
    assert lineages(kb) == {}
    assert not [name for name in kb._store.records() if "famil" in name]


@pytest.fixture
def comparisons(monkeypatch):
    made, shared_text = [], grouping.shared_text
    monkeypatch.setattr(grouping, "shared_text", lambda *sketches: made.append(1) or shared_text(*sketches))
    return made


def test_an_edit_compares_only_its_own_family(kb, comparisons):
    kb.add(page(f"d/v{v}/{n}.md", prose(n), title=f"Topic {n}") for v in range(1, 5) for n in range(30))
    comparisons.clear()
    kb.add(page("d/v2/7.md", f"{prose(7)} Edited.", title="Topic 7"))
    assert 0 < len(comparisons) <= 12


def test_many_pages_of_one_title_take_a_few_comparisons_each(comparisons):
    footer = prose("footer", 20)
    pages = [
        page(f"{n}-{v}", f"{prose(n)} {footer}", title="Overview", version=v) for n in range(300) for v in (1, 2, 3)
    ]
    found = grouping.group(PageLineage(each.id, "", provisional_lineage(each)) for each in pages)
    assert sorted([member.page for member in family] for family in found.values()) == sorted(
        [f"{n}-{v}" for v in (1, 2, 3)] for n in range(300)
    )
    assert len(comparisons) <= 12 * len(pages)


def test_the_largest_family_is_followed_when_another_page_changes_its_number(kb):
    kb.add([page("d/v1/a.md", A), page("d/v2/b.md", A), page("d/v3/b.md", A, title="Installing")])
    kb.add(page("d/v1/b.md", A, title="Starting"))
    assert families(kb) == [["d/v1/b.md", "d/v2/b.md", "d/v3/b.md"]]
    kb.delete("d/v3/b.md")
    assert largest(kb) == 2


def test_a_deletion_while_a_rebuild_embeds_reaches_the_new_families(kb, monkeypatch):
    kb.add([page("d/v1/a.md", f"{A} {B}"), page("d/v2/a.md", f"{B} {C}"), page("d/v3/a.md", f"{C} {prose(4)}")])
    embed_waiting = generations.embed_waiting

    def delete_the_link_and_embed(*arguments):
        kb._store.delete_pages(["d/v2/a.md"])
        return embed_waiting(*arguments)

    monkeypatch.setattr(generations, "embed_waiting", delete_the_link_and_embed)
    kb.configure(chunk_tokens=100)
    kb.sync()
    assert (sorted(lineages(kb)), families(kb)) == (["d/v1/a.md", "d/v3/a.md"], [])
