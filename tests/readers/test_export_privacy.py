import json

import pytest
from readers.export_files import as_csv, as_xlsx

from twofold.ingest.readers.front_matter import BrokenFrontMatter

OPEN = {"id": 1, "title": "Opening hours", "body": "We open at nine."}
SHUT = {"id": 2, "title": "Vault", "body": "The vault word is walrus."}


@pytest.fixture(params=[(json.dumps, ".json"), (as_csv, ".csv"), (as_xlsx, ".xlsx")], ids=["json", "csv", "xlsx"])
def export(request, reading):
    write, suffix = request.param
    return lambda *rows: reading(write(rows), suffix)


def public(made):
    return repr([page for page in made.pages if not page.groups])


@pytest.mark.parametrize(
    ("shown", "marked", "cause"),
    [
        ({"draft": False}, {"draft": True}, "it is a draft"),
        ({"Is Draft": 0}, {"Is Draft": 1}, "it is a draft"),
        ({}, {"state": "draft"}, "it is a draft"),
        ({}, {"Status": "Not published"}, "its status is not published"),
        ({"status": "current"}, {"status": "trashed"}, "its status is trashed"),
        ({"status": "publish"}, {"status": "pending"}, "its status is pending"),
        ({"status": "Active"}, {"status": "Internal"}, "its status is internal"),
        ({"PublishStatus": "Online"}, {"PublishStatus": "Archived"}, "its publish status is archived"),
        ({"IsVisibleInPkb": True}, {"IsVisibleInPkb": False}, "its is visible in pkb is false"),
        ({}, {"workflow_state": "retired"}, "its workflow state is retired"),
        ({}, {"can_read_user_criteria": "ab12"}, "it is only for some readers"),
        ({"permission": "ALL"}, {"permission": "REGISTEREDUSERS"}, "its permission is registeredusers"),
        ({"Published?": "yes"}, {"Published?": "no"}, "its published is false"),
        ({}, {"Internal only": "x"}, "it is marked internal only"),
        ({"status": 2}, {"status": 1, "folder_id": 3}, "it is a draft"),
        ({"status": 3}, {"status": 0, "latest_version": 1}, "it is a draft"),
        ({"folder": {"visibility": 1}}, {"folder_id": 3, "folder": {"visibility": 3}}, "its folder visibility is 3"),
        ({}, {"collection": {"visibility": "private"}}, "its collection visibility is private"),
    ],
)
def test_a_row_marked_as_not_public_is_left_out_with_its_cause(export, shown, marked, cause):
    made = export(OPEN | shown, SHUT | marked)
    assert [page.id for page in made.pages] == ["f/1"]
    assert made.left_out == {"f/2": cause}


@pytest.mark.parametrize(
    "statuses", [[1, 2], ["shipped", "pending"], ["NOT_FOUND", "INTERNAL", "ABORTED"], ["Beta", "Retired"], [404, 0]]
)
def test_a_status_that_is_not_about_publishing_leaves_nothing_out(export, statuses):
    made = export(*(OPEN | {"id": at, "status": status} for at, status in enumerate(statuses)))
    assert len(made.pages) == len(statuses)


def test_a_table_that_explains_statuses_keeps_the_draft_one(export):
    made = export(*({"Status": word, "Description": f"An invoice is {word}."} for word in ("Draft", "Sent", "Paid")))
    assert len(made.pages) == 3


def test_a_draft_may_share_its_id_with_the_published_article(export):
    made = export(SHUT | {"id": 1, "status": "draft"}, OPEN | {"status": "published", "hasDraft": True})
    assert [(page.id, page.text) for page in made.pages] == [("f/1", "We open at nine.")]
    assert list(made.left_out.values()) == ["it is a draft"]


@pytest.mark.parametrize(
    ("segments", "groups"),
    [
        ({"user_segment_id": 88}, ("88",)),
        ({"User Segment ID": 88.0}, ("88",)),
        ({"user_segment_id": None, "user_segment_ids": [88, 99]}, ("88", "99")),
        ({"user_segment_id": None, "user_segment_ids": []}, ()),
        ({"user_segment_id": 88, "groups": "staff"}, ("staff",)),
    ],
)
def test_a_user_segment_is_a_group(export, segments, groups):
    assert export(SHUT | segments).pages[0].groups == groups


@pytest.mark.parametrize(
    "part",
    [
        {"draft_body": "walrus"},
        {"Internal notes": "walrus"},
        {"Notes (internal)": "walrus"},
        {"draft": {"title": "Next", "body": "walrus"}},
        {"locales": {"nl": {"title": "Kluis", "body": "walrus", "state": "draft"}}},
        {"locales.nl.body": "walrus", "locales.nl.state": "draft"},
        {"comments": [{"body": "walrus", "public": False}]},
        {"files": [{"name": "walrus.pdf", "private": True}]},
        {"summary": "Hours <!-- walrus"},
        {"body": "We open at nine. <!-- walrus -->"},
        {"summary": "<p>Hours<!-- walrus --></p>"},
    ],
)
def test_a_private_part_of_a_public_row_is_in_neither_its_text_nor_its_metadata(export, part):
    made = export(OPEN | part)
    assert "nine" in public(made)
    assert "walrus" not in repr(made.pages)


def test_nested_records_are_pages_with_their_own_groups_and_those_of_their_holders(reading):
    pay = {"id": 5, "title": "Pay", "body": "Paid monthly."}
    folders = [
        {"id": 1, "title": "Shop", "description": "About us.", "articles": [OPEN, SHUT | {"groups": ["keys"]}]},
        {"id": 2, "name": "Staff", "groups": ["hr", "it"], "articles": [OPEN, pay | {"groups": ["hr", "all"]}]},
        {"id": 3, "name": "Old", "archived": True, "articles": [SHUT]},
        {"id": 4, "name": "Board", "groups": "board", "articles": [SHUT | {"groups": "all"}]},
    ]
    made = reading(json.dumps(folders), ".json")
    assert {page.id: page.groups for page in made.pages if "articles" in page.id} == {
        "f/1/articles/1": (),
        "f/1/articles/2": ("keys",),
        "f/2/articles/1": ("hr", "it"),
        "f/2/articles/5": ("hr",),
    }
    assert made.left_out.keys() == {"f/3", "f/3/articles/2", "f/4/articles/2"}
    assert "walrus" not in public(made)


@pytest.mark.parametrize(
    "value",
    [
        {"name": "Agents", "visibility": "private", "articles": [SHUT]},
        {"drafts": [SHUT]},
        [{"category": {"folders": [{"name": "Agents", "visibility": 3, "articles": [SHUT | {"folder_id": 1}]}]}}],
        [OPEN | {"revisions": [SHUT]}],
    ],
)
def test_what_holds_a_record_can_keep_it_out(reading, value):
    made = reading(json.dumps(value), ".json")
    assert len(made.left_out) == 1
    assert "walrus" not in repr(made.pages)


def test_a_near_name_of_groups_reaches_the_records_below_it(read):
    for value in ({"group": "hr", "articles": [SHUT]}, [{"group": "hr", "articles": [SHUT]}]):
        assert read(json.dumps(value), ".json")[0].metadata == {"group": "hr"}


def test_groups_within_another_value_refuse_the_file(export):
    with pytest.raises(BrokenFrontMatter, match="has groups within one of its values"):
        export(SHUT | {"rules": [{"groups": ["hr"]}]})


@pytest.mark.parametrize(
    ("around", "said"),
    [
        ({"page": 2, "page_count": 3}, "page 2 of 3"),
        ({"pages": {"page": 1, "total_pages": 6}}, "page 1 of 6"),
        ({"meta": {"has_more": True}}, "one page"),
        ({"page": 1, "page_count": 1, "next_page": None}, ""),
    ],
)
def test_one_page_of_an_export_is_called_so(reading, around, said):
    warnings = reading(json.dumps(around | {"items": [OPEN]}), ".json").warnings
    assert [warning.partition(" of an export")[0] for warning in warnings] == [f"it is {said}"] * bool(said)


def test_hidden_rows_columns_and_sheets_are_left_out_and_reported(reading):
    def hide(sheet):
        sheet.column_dimensions.group("D", "E", hidden=True)
        sheet.row_dimensions[3].hidden = True
        for state in ("hidden", "veryHidden"):
            sheet.parent.copy_worksheet(sheet).sheet_state = state

    made = reading(as_xlsx([OPEN | {"cost": "walrus", "why": "walrus", "team": "shop"}, SHUT], hide), ".xlsx")
    assert [(page.id, page.metadata) for page in made.pages] == [("f/1", {"team": "shop"})]
    assert "walrus" not in repr(made.pages)
    assert made.left_out == {"f/2": "its row is hidden"}
    assert made.warnings == [
        "its hidden sheets are left out: Sheet Copy, Sheet Copy1",
        "its hidden columns are left out: cost, why",
    ]


def hiding(*letters):
    return lambda sheet: [setattr(sheet.column_dimensions[letter], "hidden", True) for letter in letters]


def test_hidden_columns_still_give_ids_and_restrict(reading):
    rows = [OPEN | {"id": "K-1", "groups": "shop"}, SHUT | {"status": "Draft"}]
    made = reading(as_xlsx(rows, hiding("A", "D", "E")), ".xlsx")
    assert [(page.id, page.text, page.groups) for page in made.pages] == [("f/K-1", "We open at nine.", ("shop",))]
    assert made.left_out == {"f/2": "it is a draft"}
    with pytest.raises(BrokenFrontMatter, match="hidden column Group may mean groups"):
        reading(as_xlsx([SHUT | {"Group": "hr"}], hiding("D")), ".xlsx")


def test_a_hidden_body_gives_no_pages(reading):
    made = reading(as_xlsx([SHUT], hiding("C")), ".xlsx")
    assert (made.pages, made.warnings) == ([], ["its hidden columns are left out: body"])


def test_a_status_merged_over_rows_refuses_the_file(reading):
    with pytest.raises(BrokenFrontMatter, match="status column has merged cells"):
        reading(as_xlsx([OPEN | {"status": "Draft"}, SHUT], lambda sheet: sheet.merge_cells("D2:D3")), ".xlsx")
