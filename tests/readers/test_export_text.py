import json

import pytest


def test_every_text_column_is_in_the_text_in_the_order_of_the_file(read):
    (page,) = read("Fault,Title,Description,Solution,Notes,\nE17,No water,It hums.,Open the tap.,Rare,Ask Bo", ".csv")
    assert page.text == "Fault: E17\n\nDescription: It hums.\n\nOpen the tap.\n\nNotes: Rare\n\ncolumn 6: Ask Bo"
    assert page.metadata["Fault"] == "E17"


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("id", "PMP-17", "PMP-17"),
        ("key", "max_retries", "max_retries"),
        ("Error code", 5012, "5012"),
        ("Error ID", 5012, "5012"),
        ("Part ID", "HX-2", "HX-2"),
        ("Seats", 50, "50"),
        ("Status", "Beta", "Beta"),
        ("status", 404, "404"),
        ("type", "string", "string"),
        ("Language", "Python", "Python"),
        ("Included", "Yes", "Yes"),
        ("Private IP", "10.0.0.8", "10.0.0.8"),
        ("tags", ["pump", "valve"], "pump, valve"),
        ("labels", [{"id": 3, "name": "pump"}], "pump"),
        ("Cause", "<p>A <b>blocked</b> hose</p>", "A **blocked** hose"),
    ],
)
def test_what_a_person_reads_is_text(read, name, value, shown):
    (page,) = read(json.dumps([{"body": "Open the tap.", name: value}]), ".json")
    assert page.text.replace("**", "") == f"Open the tap.\n\n{name}: {shown}".replace("**", "")


def test_machinery_is_only_metadata(read):
    machinery = {
        "name": "No water",
        "body_text": "Open the tap",
        "section_id": 12,
        "collectionId": "5f1c2a9be4b0c7d8a1b2c3d4",
        "created_at": 1700000000,
        "edited": "2025-02-03T04:05:06Z",
        "promoted": False,
        "vote_sum": 4,
        "source": "https://desk.test/api/2/9",
        "locale": "en-gb",
        "state": "published",
        "type": "article",
        "author_email": "bo@desk.test",
        "updatedBy": "Bo Lind",
        "slug": "no-water",
    }
    (page,) = read(json.dumps([{"id": 9, "title": "No water", "body": "<p>Open the tap.</p>"} | machinery]), ".json")
    assert (page.text, page.metadata) == ("Open the tap.", machinery | {"language": "en"})


def test_a_date_among_words_does_not_take_their_column_out_of_the_text(read):
    pages = read("id,body,Due\n1,Pumps,Spring\n2,Taps,2025-03-01\nTotal,,7", ".csv")
    assert [page.text for page in pages] == ["Pumps\n\nDue: Spring", "Taps\n\nDue: 2025-03-01"]


def test_a_row_with_an_empty_body_keeps_its_other_columns(read):
    pages = read("code,answer\nE1,Open the tap.\nE2,", ".csv")
    assert [page.text for page in pages] == ["code: E1\n\nOpen the tap.", "code: E2"]
