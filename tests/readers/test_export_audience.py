"""An exported article is public only if the file shows that everyone may read it, or has no such notion at all."""

import json
from datetime import date, timedelta

import pytest
from readers.export_files import as_csv, as_xlsx

from twofold.ingest.options import Columns
from twofold.ingest.readers.exports.json_records import read_json, read_records
from twofold.ingest.readers.exports.sheets import read_delimited, read_xlsx

ARTICLE = {"title": "Lockers", "body": "Ask at the desk."}
FRESHDESK = {"title": "Lockers", "description": "<p>Ask.</p>", "description_text": "Ask.", "status": 2, "folder_id": 70}
HELP_SCOUT = {"name": "Lockers", "text": "<p>Ask.</p>", "status": "published", "collectionId": "c7"}
INTERCOM = ARTICLE | {"type": "article", "state": "published"}
DOCUMENT360 = ARTICLE | {"status": 3, "public_version": 2, "latest_version": 2}
SALESFORCE = ARTICLE | {"UrlName": "lockers", "PublishStatus": "Online"}
SERVICENOW = ARTICLE | {"workflow_state": "published", "kb_knowledge_base": "b7"}
CRITERIA = ("can_read_user_criteria", "cannot_read_user_criteria")
OPEN_SERVICENOW = SERVICENOW | {f"{owner}{name}": "" for owner in ("", "kb_knowledge_base.") for name in CRITERIA}


def from_json(value):
    return read_json("f", json.dumps(value).encode(), Columns())


def states(reading):
    """The state of each row, in the order of their ids."""
    found = {page.id: "withheld" if page.id in reading.unknown_audience else "listed" for page in reading.pages}
    assert reading.unknown_audience.keys() <= found.keys()
    found |= dict.fromkeys(reading.left_out, "unpublished")
    return " ".join(state for _, state in sorted(found.items()))


@pytest.fixture(params=["json", "csv", "xlsx"])
def export(request):
    """Calls the readers themselves, since nothing else judges a row's columns."""

    def read(*rows):
        rows = [{"id": number} | row for number, row in enumerate(rows, 1)]
        if request.param == "csv":
            return read_delimited("f", as_csv(rows).encode(), Columns())
        return read_xlsx("f", as_xlsx(rows), Columns()) if request.param == "xlsx" else from_json(rows)

    return read


@pytest.mark.parametrize(
    ("column", "open_values", "closed_values"),
    [
        ("Visibility", ["Public", "EVERYONE", "All users"], ["Resellers", "Public (after launch)", 3, "x" * 90]),
        ("Visibility", [], ["Badge holders"]),
        ("Visible to", [["Agents", "Everyone"]], [["Agents", "Resellers"]]),
        ("Privacy", ["public"], ["yes"]),
        ("Status", ["Published", "Live", "Published 2025-03-01"], ["With legal", "Parked", "Published (staff)", 7]),
        ("Status", [], ["DRAFT - do not send"]),
        ("Status", ["Done"], ["Draft", "In review", "With legal"]),
        ("Status", ["Live"], ["Pending review", "With legal"]),
        ("Status", ["Live", "Preview", "Retired"], []),
        ("Publish status", ["Online"], ["Parked"]),
        ("Workflow", ["Anything"], []),
        ("Workflow state", [], ["review"]),
        ("Audience", ["Public", "Customers"], ["Resellers", "Board"]),
        ("Audience", [], ["Internal", "Resellers"]),
        ("Audience", [], ["Internal support team"]),
        ("Access", [], ["Partners only"]),
        ("Who can view", ["Anyone"], ["Resellers"]),
        ("Access level", [], ["Login required"]),
        ("Draft", [False, "no", "FALSCH", "", 0.0], [True, "WAHR", "✓", "maybe", "Yes, until May", 1.0]),
        ("Private", ["N", "-"], ["Y"]),
        ("Published", [True, "✓", "2024-11-05", "Nov 2024"], [False, "off", "not yet", "Not before 2090"]),
        ("public", ["yes"], ["no", "later"]),
        # These are about something else, so only a value that plainly says so closes its row.
        ("Status", ["Fixed", "Beta", "Won't fix", "In review", "Private preview"], ["Draft"]),
        ("Status", ["Fixed"], ["Archived", "Deleted"]),
        ("Status", ["Current", "Deprecated"], []),
        ("Workflow status", ["Open", "Fixed"], []),
        ("Audience", ["Developers", "Admins", "All"], []),
        ("Audience", ["Developers", "Beginners"], ["Staff"]),
        ("Access", ["Read-only", "Read and write", "Step-free"], []),
        ("Access", ["Enterprise only", "iOS only"], []),
        ("Internal name", ["locker_v2"], []),
        ("Public name", ["Lockers"], []),
        ("Permission", ["billing:read", "billing:write"], []),
    ],
)
def test_a_mark_lists_its_open_values_and_other_columns_are_text(export, column, open_values, closed_values):
    made = export(*(ARTICLE | {column: value} for value in open_values + closed_values))
    assert len(made.left_out) == len(closed_values)
    assert [page.id for page in made.pages] == [f"f/{number + 1}" for number in range(len(open_values))]
    assert made.unknown_audience == {}


@pytest.mark.parametrize("holder", ["params", "meta", "fields", "flags", "access"])
@pytest.mark.parametrize(
    "mark", [{"draft": True}, {"published": False}, {"private": "on"}, {"public": 0}, {"visibility": "team"}]
)
def test_a_nested_mark_closes_its_row(export, holder, mark):
    assert states(export(ARTICLE | {holder: mark}, ARTICLE)) == "unpublished listed"


def test_the_status_beside_a_nested_body_is_judged_with_those_of_the_other_rows():
    edges = [
        {"id": 1, "node": {"body": "Ask.", "state": "published"}},
        {"id": 2, "node": {"body": "No.", "state": "x"}},
    ]
    assert states(read_records("f", edges, Columns(body="node.body"))) == "listed unpublished"


@pytest.mark.parametrize(
    ("column", "value", "expected"),
    [
        ("Visibility", "Public", "listed withheld"),
        ("Published", "x", "listed withheld"),
        ("Status", "Published", "listed withheld"),
        ("Visibility", "Internal", "unpublished listed"),
        ("Published", "1998", "listed listed"),
        ("Status", "Fixed", "listed listed"),
    ],
)
def test_an_empty_mark_is_in_doubt_only_where_other_rows_say_public(export, column, value, expected):
    assert states(export(ARTICLE | {column: value}, ARTICLE | {column: ""})) == expected


def test_the_status_of_a_response_is_not_that_of_its_records():
    articles = [ARTICLE | {"status": "published"}]
    assert states(from_json({"status": "ok", "articles": articles})) == "listed"
    assert states(from_json({"status": "draft", "articles": articles})) == "unpublished"


@pytest.mark.parametrize(
    ("row", "lacking", "public", "private"),
    [
        (FRESHDESK, "Freshdesk folder", {"folder": {"visibility": 1}}, {"folder": {"visibility": 5}}),
        (HELP_SCOUT, "Help Scout", {"collection": {"visibility": "public"}}, {"collection": {"visibility": "private"}}),
        (INTERCOM, "help_center_audience", {"help_center_audience": "everyone"}, {"help_center_audience": "all_users"}),
        (DOCUMENT360, "security_visibility", {"security_visibility": 0}, {"security_visibility": 1}),
        (SALESFORCE, "IsVisibleInPkb", {"IsVisibleInPkb": True}, {"IsVisibleInPkb": False}),
        (SERVICENOW, "knowledge base", OPEN_SERVICENOW, {"kb_knowledge_base.can_read_user_criteria": "u1"}),
    ],
)
def test_an_article_is_withheld_if_its_vendor_keeps_visibility_elsewhere(export, row, lacking, public, private):
    assert lacking in export(row).unknown_audience["f/1"]
    assert states(export(row | public)) == "listed"
    assert states(export(row | private)) == "unpublished"
    assert states(export(row | {"groups": "staff"})) == "listed"
    assert states(export(row | {"draft": True})) == "unpublished"


@pytest.mark.parametrize(
    "columns",
    [{"folder_id": 4}, {"Latest version": "2.1", "Status": "Beta"}, {"type": "article"}, {"roles": "Editor"}],
)
def test_one_common_column_does_not_make_a_table_a_vendors(export, columns):
    assert states(export(ARTICLE | columns)) == "listed"


def test_freshdesk_folders_count_when_they_are_listed_beside_the_articles():
    folders = [
        {"id": 70, "visibility": 1},
        {"id": 71, "visibility": 3},
        {"id": 72, "visibility": 1, "parent_folder_id": 71},
        {"id": 73, "visibility": 1, "parent_folder_id": 70},
        {"id": 74, "visibility": 1, "parent_folder_id": 99},
    ]
    articles = [FRESHDESK | {"id": folder, "folder_id": folder} for folder in range(70, 76)]
    expected = "listed unpublished unpublished listed withheld withheld"
    assert states(from_json({"folders": folders, "articles": articles})) == expected
    nested = [folder | {"articles": [article]} for folder, article in zip(folders, articles, strict=False)]
    assert states(from_json(nested)) == expected.removesuffix(" withheld")


def test_help_scout_collections_count_when_they_are_listed_beside_the_articles():
    collections = [{"id": "c1", "visibility": "public"}, {"id": "c2", "visibility": "private"}]
    articles = [HELP_SCOUT | {"id": number, "collectionId": f"c{number}"} for number in (1, 2, 3)]
    made = from_json({"collections": {"items": collections}, "articles": {"items": articles}})
    assert states(made) == "listed unpublished withheld"


def test_an_internal_article_of_intercom_is_unpublished(export):
    assert export(ARTICLE | {"type": "internal_article"}).left_out == {"f/1": "it is an internal article"}


@pytest.mark.parametrize(
    ("audience", "state"), [("everyone", "listed"), ("restricted", "unpublished"), (None, "withheld")]
)
def test_a_translation_has_its_own_state_and_the_audience_of_its_article(audience, state):
    translations = {
        "nl": {"title": "Kluisjes", "body": "Vraag het.", "state": "published"},
        "sv": {"title": "Skap", "body": "Ring oss."},
    }
    draft = INTERCOM | {"id": 1, "state": "draft", "help_center_audience": audience, "translated_content": translations}
    assert states(from_json([draft])) == f"unpublished {state} unpublished"


@pytest.mark.parametrize(
    ("columns", "state"),
    [
        ({"cannot_read_user_criteria": "u1"}, "unpublished"),
        ({"roles": "itil"}, "unpublished"),
        ({"roles": {"display_value": "itil", "value": "itil"}}, "unpublished"),
        ({"active": False}, "unpublished"),
        ({"valid_to": "2019-12-31"}, "unpublished"),
        ({"valid_to": "31/12/2019"}, "unpublished"),
        ({"valid_to": str(date.today() + timedelta(days=9)), "roles": "", "active": True}, "listed"),
    ],
)
def test_servicenow_has_more_ways_to_close_an_article(export, columns, state):
    assert states(export(OPEN_SERVICENOW | columns)) == state


@pytest.mark.parametrize("name", ["Agent_Notes__c", "acme__Internal_Resolution__c", "InternalComments__c"])
def test_a_private_custom_field_of_salesforce_is_dropped(export, name):
    (page,) = export(SALESFORCE | {"IsVisibleInPkb": True, name: "walrus", "Next_Steps__c": "Sign."}).pages
    assert "walrus" not in repr(page)
    assert "Next Steps: Sign." in page.text


def restrictions(*groups):
    lists = {"user": {"results": []}, "group": {"results": [{"name": group} for group in groups]}}
    return {"restrictions": {"read": {"restrictions": lists}}}


def confluence(number, *ancestors, text="<p>Ask.</p>"):
    above = [{"id": str(ancestor)} for ancestor in ancestors]
    page = {"id": str(number), "status": "current", "title": "Lockers", "ancestors": above}
    return page | {"body.storage.value": text} | restrictions()


def without(page, key):
    return {name: value for name, value in page.items() if name != key}


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        ([confluence(1), confluence(2, 1)], "listed listed"),
        ([confluence(3, 1, 2), confluence(2, 1), confluence(1) | restrictions("hr")], "unpublished " * 3),
        ([confluence(2) | {"ancestors": [{"id": "1"} | restrictions("hr")]}], "unpublished"),
        ([confluence(2) | {"ancestors": [{"id": "1"} | restrictions()]}], "listed"),
        ([confluence(1) | {"status": "draft"}, confluence(2, 1)], "unpublished listed"),
        ([confluence(2, 1)], "withheld"),
        ([without(confluence(1), "restrictions"), confluence(2, 1)], "withheld withheld"),
        ([without(confluence(1), "ancestors")], "withheld"),
        (
            [without(confluence(number), "ancestors") | {"parentId": str(number - 1)} for number in (2, 3)],
            "withheld withheld",
        ),
    ],
)
def test_a_confluence_page_needs_its_own_restrictions_and_those_of_every_ancestor(export, pages, expected):
    made = export(*pages)
    # Here a page counts as listed if only the readers of its space are unknown.
    made.unknown_audience = {page: why for page, why in made.unknown_audience.items() if "space" not in why}
    assert states(made) == expected.strip()


def test_a_confluence_page_without_restrictions_is_still_only_for_the_readers_of_its_space(export):
    assert export(confluence(1)).unknown_audience == {"f/1": "the file lacks the permissions of its Confluence space"}


@pytest.mark.parametrize(
    "macro",
    [
        '<ac:structured-macro ac:name="show-if"><ac:rich-text-body><p>walrus</p></ac:rich-text-body>'
        "</ac:structured-macro>",
        '<ac:macro ac:name="hide-from"><ac:rich-text-body>walrus</ac:rich-text-body></ac:macro>',
        '<ac:adf-extension><ac:adf-node type="bodied-extension"><ac:adf-attribute key="extension-key">a1/static/show-if'
        "</ac:adf-attribute><ac:adf-content><p>walrus</p></ac:adf-content></ac:adf-node></ac:adf-extension>",
    ],
)
def test_text_that_confluence_shows_to_some_readers_is_dropped(macro):
    (page,) = from_json([confluence(1, text=f"Ask.{macro}")]).pages
    assert page.text == "Ask."


def test_no_records_give_no_pages():
    assert read_records("f", [], Columns()).pages == []
