import io
import json

import openpyxl
import pytest

from twofold import InvalidInput, Page
from twofold.ingest.readers.exports.columns import NotPages
from twofold.ingest.readers.front_matter import BrokenFrontMatter

ROW = {"id": 7, "title": "Café", "body": "<p>Open late.</p>", "html_url": "https://h/7", "team": "food"}
PAGE = Page("f/7", "Open late.\n\nteam: food", "Café", "https://h/7", {"team": "food"}, ())
CSV = "id,title,body,html_url,team\n7,Café,<p>Open late.</p>,https://h/7,food\n"


def workbook(*rows, merged=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if merged:
        book.active.merge_cells(merged)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    ("content", "suffix"),
    [
        (CSV, ".CSV"),
        (f"Content\n\n{CSV};;;;\n".replace(",", ";").replace("\n", "\r\n").encode("cp1252"), ".csv"),
        (CSV.replace(",", "\t").encode("utf-16"), ".tsv"),
        (f"Description,Export of the FAQ,,,\n{CSV}", ".csv"),
        ("Help pages, text, all teams\n" + CSV.replace(",", ";"), ".csv"),
        (workbook(["Name", "Content"], list(ROW), list(ROW.values())), ".xlsx"),
        (json.dumps([ROW]), ".json"),
        (json.dumps(ROW), ".json"),
        (json.dumps({"count": 1, "data": {"articles": [ROW]}, "users": [{"name": "Al"}]}), ".json"),
        (f"\ufeff\n{json.dumps(ROW)}\r\n", ".jsonl"),
        (workbook(["Export"], [], list(ROW), list(ROW.values())), ".xlsx"),
    ],
    ids=range(11),
)
def test_an_export_gives_the_same_page_however_it_is_saved(read, content, suffix):
    assert read(content, suffix) == [PAGE]


def test_a_real_spreadsheet_reads_like_its_csv(read, sample):
    pages = read(sample("articles.xlsx"), ".xlsx")
    assert pages == read(sample("articles.csv"), ".csv")
    assert [page.groups for page in pages] == [(), ("finance", "hr"), ()]
    assert pages[0].metadata == {"team": "accounts", "updated": "2026-01-31"}


def test_columns_can_be_named(read):
    (page,) = read("Nr,Frage,Antwort,Draft\n1,Wann?,Heute.,FALSE", ".csv", id="nr", title="frage", body="antwort")
    assert (page.id, page.title, page.text, page.metadata) == ("f/1", "Wann?", "Heute.", {"draft": False})
    with pytest.raises(InvalidInput, match="no column named number"):
        read(CSV, ".csv", id="number")


def test_ids_do_not_depend_on_the_order_of_rows(read):
    rows = ["Why?,Because.", "How?,Like so.", "How?,Or so.", ",Untitled."]
    forth, back = (read("\n".join(["question,answer", *order]), ".csv") for order in (rows, rows[::-1]))
    assert forth == back[::-1]
    assert forth[0].id == "f/why"
    assert len({page.id for page in forth}) == 4


@pytest.mark.parametrize("name", ["Groups:", "groups *", "groups\u200b"])
def test_the_groups_column_is_recognised_as_loosely_as_the_others(read, name):
    assert read(f"body,{name}\nPay,hr", ".csv")[0].groups == ("hr",)


@pytest.mark.parametrize("end", ['"cut off', '"cut\noff\n', '"a 5"" disk'])
def test_a_file_that_ends_inside_a_quote_is_refused(read, end):
    assert len(read(f'id,body\n1,a 5" disk\n2,{end}"', ".csv")) == 2
    with pytest.raises(InvalidInput, match="line 3 opens a quote that is never closed"):
        read(f'id,body\n1,a 5" disk\n2,{end}', ".csv")


@pytest.mark.parametrize(
    ("typed", "stored", "warns"),
    [
        (["31/01/2024", "01/02/2024"], ["2024-01-31", "2024-02-01"], False),
        (["1/31/2024 2:05 PM", "1/2/2024"], ["2024-01-31T14:05:00", "2024-01-02"], False),
        (["01.02.2024"], ["2024-02-01"], False),
        (["May 1, 2024"], ["2024-05-01"], False),
        (["01/02/2024", "03/04/2024"], None, True),
        (["31/01/2024", "soon", "n/a", "-"], ["2024-01-31", "soon", "n/a", "-"], True),
        (["2024-03-01", "13 Sept 2024", "2024/3/2"], ["2024-03-01", "2024-09-13", "2024-03-02"], False),
        (["2/28/23", "3/4/99"], ["2023-02-28", "1999-03-04"], True),
        (["28/2/2023", "2/28/2023", "3/4/2023"], ["2023-02-28", "2023-02-28", "3/4/2023"], True),
        (["2024-01-31", "2024-02-31"], None, True),
        (["3 janvier 2024"], None, True),
        (["45322"], None, True),
    ],
)
def test_a_column_of_dates_becomes_iso_unless_it_is_ambiguous(reading, typed, stored, warns):
    made = reading("body;updated\n" + "".join(f"Text {at};{date}\n" for at, date in enumerate(typed)), ".csv")
    assert [page.metadata["updated"] for page in made.pages] == (stored or typed)
    assert ("column updated" in str(made.warnings)) == warns


def test_versions_are_not_dates(reading):
    made = reading("body;since;version\nOne;14.0.2024;10.11.12\nTwo;1.2.10;10.11.13", ".csv")
    assert [list(page.metadata.values()) for page in made.pages] == [["14.0.2024", "10.11.12"], ["1.2.10", "10.11.13"]]
    assert made.warnings == []


@pytest.mark.parametrize(
    ("typed", "warns"),
    [("12,5", True), ("1,200.5", True), ("1.200,5", True), ("1\xa0200", True), ("1200.5", False), ("1.2.3", False)],
)
def test_numbers_that_a_range_would_pass_over_get_a_warning(reading, typed, warns):
    made = reading(f"body;price\nPro;3\nMax;{typed}", ".csv")
    assert [page.metadata["price"] for page in made.pages] == ["3", typed]
    assert (f"column price, values like {typed}" in "".join(made.warnings)) == warns


def test_nan_is_an_empty_cell(read):
    (page,) = read('[{"id": 1, "title": NaN, "body": "Pay", "url": NaN, "price": NaN}, {"body": NaN}]', ".json")
    assert (page.id, page.title, page.url, page.metadata) == ("f/1", "", "", {})


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".json", ".jsonl"])
def test_an_empty_export_is_called_empty(read, suffix):
    with pytest.raises(InvalidInput, match="it is empty"):
        read("", suffix)


def test_a_repeated_id_names_its_lines(read):
    with pytest.raises(InvalidInput, match="line 2 and line 4 have the same id, 1"):
        read("id,body\n1,a\n2,b\n1,c", ".csv")


@pytest.mark.parametrize(
    ("content", "suffix"),
    [
        ('{"name": "app", "description": "An app", "contributors": [{"name": "Al"}]}', ".json"),
        ('{"tags": [{"name": "pets", "description": "Pets"}]}', ".json"),
        ('{\n// strict\n"compilerOptions": {}}', ".json"),
        ("[1, 2]", ".json"),
        ("year,sales\n2026,5", ".csv"),
        ("year,content\n2026,5", ".csv"),
    ],
)
def test_other_data_is_not_pages(read, content, suffix):
    with pytest.raises(NotPages):
        read(content, suffix)


@pytest.mark.parametrize(
    ("content", "suffix"),
    [
        ("body,groups\nPay", ".csv"),
        ("body,groups\nPay,rises,hr", ".csv"),
        ("body,groups,groups\nPay,hr,", ".csv"),
        ('body,groups\nPay,","', ".csv"),
        ("body,groups[0],groups[1]\nPay,hr,it", ".csv"),
        ("+++\n[params]\nwide = true\ngroups = ['hr']\n+++\nPay", ".md"),
        ("---\ntags:\n  groups: hr\n---\nPay", ".md"),
        ('[{"body": "Pay", "groups": [{"id": 1}]}]', ".json"),
        ('[{"body": "Pay", "meta": {"groups": ["hr"]}}]', ".json"),
        ('[{"body": "Pay", "groups": "hr", "groups": null}]', ".json"),
        ('{"groups": ["hr"], "articles": [{"body": "Pay"}]}', ".json"),
        ('{"body": "Pay", "groups": ["hr"', ".jsonl"),
        (workbook(["body", "groups"], ["Pay", "hr"], ["Rises"], merged="B2:B3"), ".xlsx"),
        (workbook(["body", "groups"], ["Pay", "=C2"]), ".xlsx"),
    ],
    ids=range(14),
)
def test_groups_in_doubt_fail_closed(read, content, suffix):
    with pytest.raises(BrokenFrontMatter, match=r"^its groups are in doubt: "):
        read(content, suffix)


@pytest.mark.parametrize(
    "content",
    ['[{"body": "a", "b": ' + "[" * 100_000, '[{"body": "a", "b": ' + '{"c": ' * 30 + "1" + "}" * 31 + "]"],
    ids=range(2),
)
def test_deep_json_is_refused(read, content):
    with pytest.raises(InvalidInput, match="nested more than 20 deep"):
        read(content, ".json")
