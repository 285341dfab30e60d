"""Each page's language, and the embedder that a knowledge base gets for them."""

import pytest
from fakes import WordEmbedder

import twofold
from twofold import Page
from twofold.ingest import indexer, old_formats
from twofold.ingest.derived import with_derived
from twofold.models.registry import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER
from twofold.text import detection

ENGLISH = "Water the plants in the morning, and keep them out of the wind."
GERMAN = "Gießen Sie die Pflanzen am Morgen, und schützen Sie sie vor dem Wind."
ITALIAN = "Innaffia le piante al mattino e tienile sempre al riparo dal vento."
CHINESE = "请在早上给植物浇水，并且不要让它们吹风。"
CODE = "```python\nfor plant in garden:\n    plant.water(litres=2)\n```"
# The identifier is sure that each of these is in some other language than English.
PATHS = "\n".join(f"- Europe/{city}" for city in ["Jyväskylä", "Hämeenlinna", "Lappeenranta", "Seinäjoki"])
NOT_PROSE = [
    PATHS,
    "\n".join(f"| 2.{minor}.0-ce | 4.{minor}-ce |" for minor in range(30)),
    "\n".join(f"| {letter} | {ord(letter):04X} |" for letter in "αβγδεζηθικλμνξοπρστ"),
    "\n".join(f"- Europe/{city}" for city in ["Jyväskylä", "Hämeenlinna", "Lappeenranta", "Seinäjoki", "Järvenpää"]),
    "kunde_anlegen(rechnung_nummer, zahlung_ziel); kunde.bestellungLoeschen(lieferung_nicht_moeglich)",
    "These words are skipped: aber alle als also auch auf aus bei bin bis dass dein dem denn der des dich die doch "
    "dort durch ein euch für gegen haben hier ich ihr jede kein können mein nach nicht noch oder ohne sehr über und",
]


@pytest.mark.parametrize(
    ("page_id", "text", "metadata", "language"),
    [
        ("a.md", GERMAN, {}, "de"),
        ("a.md", CHINESE, {}, "zh"),
        ("a.md", "Tulpen", {}, "en"),
        ("a.md", CODE, {}, "en"),
        ("a.md", "Tulpen", {"lang": "nl-BE"}, "nl"),
        ("a.md", GERMAN, {"language": "fr-CA"}, "fr-CA"),
        ("a.md", GERMAN, {"lang": "python"}, "de"),
        ("a.html", GERMAN, {"lang": "en-US"}, "de"),
        ("a.html", "Tulpen", {"lang": "en-US"}, "en"),
        ("site/de/a.md", CODE, {}, "de"),
        ("site/i18n/fr/a.md", "Arrosage", {}, "fr"),
        ("site/a.pt-BR.md", "Regar as plantas", {}, "pt"),
        ("site/fr/untranslated.md", ENGLISH, {}, "en"),
        ("site/it/a.md", ITALIAN, {}, "it"),
        ("site/it/a.md", "Laptop setup", {}, "en"),
        ("site/hr/a.md", "Holiday policy", {}, "en"),
        ("site/hr/a.md", CODE, {}, "en"),
        ("site/go/js/a.md", CODE, {}, "en"),
        ("site/it/a.md", GERMAN, {}, "de"),
        ("a.md", ENGLISH, {"lang": "cs"}, "en"),
        ("a.md", "Install the SDK", {"lang": "cs"}, "en"),
        ("a.md", CODE, {"lang": "cs"}, "en"),
        ("a.md", GERMAN, {"lang": "ml"}, "de"),
        ("a.md", "Zalévejte rostliny ráno.", {"lang": "cs"}, "cs"),
        ("a.md", ENGLISH, {"lang": "sv"}, "en"),
        ("a.md", f'{GERMAN} Sonst erscheint "the plant is not in the shade".', {"lang": "de"}, "de"),
        ("a.md", "Vann plantene om morgenen, og hold dem unna vinden.", {"lang": "da"}, "da"),
        ("a.md", ENGLISH, {"language": "cs"}, "cs"),
        ("a.md", "Passwort zurücksetzen", {}, "de"),
        ("a.md", "Как изменить пароль", {}, "ru"),
        ("a.md", "请在3分钟内输入6位验证码", {}, "zh"),
        ("a.md", "| Frage | Antwort |\n|---|---|\n| Rechnung ändern | Öffnen Sie die Einstellungen |", {}, "de"),
        ("a.md", " ".join([GERMAN.replace(",", "").replace(".", "").lower()] * 4), {}, "de"),
        *[("a.md", text, {}, "en") for text in NOT_PROSE],
    ],
)
def test_a_language_comes_from_markup_path_or_text(page_id, text, metadata, language):
    assert with_derived(Page(page_id, text, metadata=metadata), "en").metadata["language"] == language


def test_code_does_not_make_a_page_of_a_german_site_english():
    page = Page("a.md", "if (this.ready && !this.closed) { queue.from(this.items); }")
    assert with_derived(page, "de").metadata["language"] == "de"


def test_a_column_lang_may_name_a_programming_language(kb, write):
    rows = f'id,title,body,lang\na,Watering,"{ENGLISH}",cs\nb,Zalévání,Zalévejte rostliny ráno.,cs\n'
    kb.index(write({"samples.csv": rows}))
    languages = {hit.title: hit.metadata["language"] for hit in kb.search("plants rostliny").results}
    assert languages == {"Watering": "en", "Zalévání": "cs"}


def test_a_migration_corrects_detected_languages_and_keeps_given_ones(kb, write, monkeypatch):
    wrong = detection.likeliest_language(PATHS, "en", "")
    kb.configure(language="en")
    with monkeypatch.context() as format_2:
        format_2.setattr("twofold.ingest.chunking.chunker.VERSION", 2)
        format_2.setattr("twofold.ingest.derived._language", old_formats._language_in_format_2)
        kb.index(write({"paths.md": PATHS, "given.md": f"---\nlanguage: it\n---\n{ENGLISH}"}))
        kb.add(Page("paths", PATHS))
        kb.add(Page("sample", ENGLISH, metadata={"lang": "cs"}))
        kb.add(Page("german", GERMAN))
        kb.add(Page("v2/given", f"# 2\n\n{PATHS}", metadata={"language": wrong}))
    ids = ["docs/paths.md", "paths", "sample", "docs/given.md", "german", "v2/given"]
    assert wrong != "en"
    assert [kb.page(id).metadata["language"] for id in ids] == [wrong, wrong, "cs", "it", "de", wrong]
    kb.add(Page("new", ENGLISH))
    assert [kb.page(id).metadata["language"] for id in ids] == ["en", "en", "en", "it", "de", wrong]
    assert set(kb.status().generation.other_languages) == {"it", "de", wrong}


def test_a_given_version_wins():
    assert with_derived(Page("v1/a.md", ENGLISH, metadata={"version": 7}), "en").metadata["version"] == 7


@pytest.fixture
def new_kb(tmp_path, monkeypatch):
    """It chooses its own embedder, and gets a stand-in of that name."""
    monkeypatch.setattr("twofold.models.onnx.local.load_embedder", lambda name, *_: WordEmbedder(name))
    monkeypatch.setattr(indexer, "_PAGES_A_BATCH", 4)
    with twofold.open(tmp_path / "store") as kb:
        yield kb


def site(**counts):
    texts = {"de": GERMAN, "en": ENGLISH, "zh": CHINESE}
    return {f"{code}/{n}.md": f"# {n}\n\n{texts[code]}" for code, count in counts.items() for n in range(count)}


@pytest.mark.parametrize(
    ("counts", "embedder"),
    [
        ({"en": 18, "zh": 2}, MULTILINGUAL_EMBEDDER),
        ({"en": 19, "zh": 2}, ENGLISH_EMBEDDER),
        ({"de": 3, "en": 30}, ENGLISH_EMBEDDER),
        ({"de": 4, "en": 9}, MULTILINGUAL_EMBEDDER),
    ],
)
def test_the_whole_first_run_chooses_the_embedder(new_kb, write, counts, embedder):
    report = new_kb.index(write(site(**counts)), embed=False)
    status = new_kb.status()
    assert (status.generation.language, status.generation.embedder) == ("en", embedder)
    assert (report.warnings, status.embeddings["ok"]) == ({}, 0)


def test_an_existing_kb_keeps_its_embedder_and_is_told_how_to_switch(new_kb, write):
    new_kb.index(write(site(en=10)))
    assert new_kb.index(write(site(zh=1))).warnings == {}
    [advice] = new_kb.index(write(site(zh=2))).warnings.values()
    assert "2 pages in other languages" in advice and f"reembed --embedder {MULTILINGUAL_EMBEDDER}" in advice
    assert new_kb.add(Page("more", ENGLISH)).warnings == {}  # An English page is no reason to count again.
    assert new_kb.status().generation.embedder == ENGLISH_EMBEDDER
    assert new_kb.reembed(MULTILINGUAL_EMBEDDER).warnings == new_kb.index(write(site(zh=3))).warnings == {}
    assert new_kb.status().generation.embedder == MULTILINGUAL_EMBEDDER


def test_a_language_that_was_set_chooses_the_embedder(new_kb, write):
    new_kb.configure(language="en")
    assert new_kb.index(write(site(en=2, zh=2))).warnings
    assert new_kb.status().generation.embedder == ENGLISH_EMBEDDER


def test_a_detector_without_room_to_unpack_says_so(kb, tmp_path, monkeypatch):
    detection._identifier.cache_clear()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    with pytest.raises(twofold.ModelError, match="free space of the temporary folder"):
        kb.add(Page("a", GERMAN))
