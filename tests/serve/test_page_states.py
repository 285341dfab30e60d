"""Who can read, replace and delete a page in each state."""

from contextlib import closing
from dataclasses import replace

import pytest

import twofold
from twofold import IndexReport, Page
from twofold.kb import PageEntry
from twofold.records import PageState, Standing
from twofold.serve.limits import Limits
from twofold.serve.put_reply import put_reply
from twofold.stores import open_store

KB = "/api/kb/default"
STATES = [state.value for state in PageState]


@pytest.fixture
def site(serve):
    """For each state, it has an unrestricted page with that state as its id, and one for hr under `hr/`."""
    served = serve(limits=Limits(rate=1e6, public_rate=1e6))
    with twofold.open(served.store) as base:
        base.configure(analytics_days=7)
        base.add(Page(state, "# Looms\n\nWarp the loom.") for state in STATES)
        base.add(Page(f"hr/{state}", "# Leave\n\nAsk for days off.", groups=["hr"]) for state in STATES)
    with closing(open_store(served.store, "default", create=False)) as store:
        generation = store.generation()
        for write in store.dump(generation, "", 100):
            state = write.stored.page.id.removeprefix("hr/")
            if state in STATES and state != "listed":
                stored = replace(write.stored, standing=Standing(PageState(state), "a reason"))
                store.put_pages(generation, [write._replace(stored=stored)])
    return served


def readable(site, client, prefix=""):
    """The states of the pages that a client can read. Every route must agree."""
    manager, found = site.client(write=True, groups=None), set()
    missing = client.get(f"{KB}/pages/none").json()
    for state in STATES:
        page, clicks = prefix + state, manager.get(f"{KB}/stats").json()["clicks"]
        reply = client.get(f"{KB}/pages/{page}")
        assert reply.is_success or (reply.status_code, reply.json()) == (404, missing)
        assert client.get(f"{KB}/article", params={"page": page}).status_code == reply.status_code
        assert client.post(f"{KB}/clicks", json={"q": "looms", "page": page}).status_code == 204
        assert manager.get(f"{KB}/stats").json()["clicks"] == clicks + reply.is_success
        call = {"name": "read_page", "arguments": {"page_id": page}}
        by_mcp = client.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
        assert by_mcp.status_code == 403 or by_mcp.json()["result"]["isError"] != reply.is_success
        if reply.is_success:
            found.add(state)
    return found


def test_a_state_decides_who_reads_a_page_by_its_id(site):
    visitor, member, staff = site.visitor(), site.client(), site.client(groups=["hr"])
    assert readable(site, visitor) == {"listed"}
    assert readable(site, member) == readable(site, staff, "hr/") == {"listed", "unlisted"}
    assert readable(site, site.client(groups=None, write=True)) == {"listed", "unlisted"}
    with twofold.open(site.store) as base:
        base.configure(hide_junk=False)
        assert readable(site, visitor) == {"listed", "unlisted"}
        base.configure(hide_junk=None, keep_pages=[*STATES, *(f"hr/{state}" for state in STATES)])
    assert readable(site, visitor) == readable(site, staff, "hr/") == {"listed", "unlisted", "unpublished"}
    assert readable(site, visitor, "hr/") == readable(site, member, "hr/") == set()


@pytest.mark.parametrize("verb", ["PUT", "DELETE"])
def test_a_page_in_any_state_is_changed_by_its_groups_only(site, verb):
    staff, other = site.client(write=True, groups=["hr"]), site.client(write=True, groups=["sales"])
    body = {"text": "# Holidays\n\nBook them early.", "groups": None} if verb == "PUT" else None
    for state in STATES:
        path = f"{KB}/pages/hr/{state}"
        assert other.request(verb, path, json=body).status_code == (403 if body else 404)
        reply = staff.request(verb, path, json=body)
        if body:
            assert (reply.json()["result"], reply.json()["state"], reply.json()["hidden"]) == ("updated", "listed", "")
            assert staff.get(path).json()["groups"] == ["hr"]
        else:
            assert (reply.status_code, staff.delete(path).status_code) == (204, 404)


def test_the_client_reports_each_page_that_is_no_hit_and_opens_a_page_only_when_told_to(served):
    notice = Page("gone", "# Page not found\n\nSorry, we could not find that page.")
    typo = Page("typo", "# Bonuses\n\nThey are paid in May.", metadata={"group": "board"})
    with twofold.connect(served.url, served.key(write=True, groups=None)) as kb:
        report = kb.add([notice, typo, Page("aside", "# Menus\n\nOpen one.", metadata={"group": "sidebar"})])
        assert (report.added, list(report.hidden), list(report.warnings)) == (2, ["gone"], ["aside"])
        assert "names the group board" in report.skipped["typo"]
        again = kb.add(notice)
        assert (again.unchanged, again.hidden) == (1, report.hidden)
        bands = Page("pay", "# Salary bands\n\nThey are now on the website.")
        kb.add(bands)
        assert kb.page("pay", groups=None) is None
        kb.add(bands, public=True)
        assert kb.page("pay", groups=None).text == bands.text


def test_a_withheld_page_is_never_called_unchanged_when_it_was_written(served):
    writer = served.client(write=True)
    for result, text in [("added", "Paid in May."), ("updated", "Paid in June.")]:
        reply = writer.put(f"{KB}/pages/bonus", json={"text": text, "metadata": {"group": "board"}}).json()
        assert (reply["result"], reply["state"]) == (result, "withheld")
        assert reply["hidden"] and "board" not in reply["hidden"]
    assert [writer.request(verb, f"{KB}/pages/bonus").status_code for verb in ("GET", "DELETE")] == [404, 204]


@pytest.mark.parametrize("source", ["", "docs"])
def test_only_a_key_with_all_groups_is_told_of_another_page(source):
    detail = "it has the text of hr/pay.md, which is only for hr"
    entry = PageEntry("copy", source, [], Standing(PageState.WITHHELD, detail))
    written = (Page("copy", "Some text."), entry, entry, IndexReport(warnings={"copy": detail}))
    full, limited = (put_reply(*written, is_hit=False, has_all_groups=has_all) for has_all in (True, False))
    assert full["hidden"] == full["warning"] == detail
    assert limited["hidden"] and limited["warning"] and "hr" not in str(limited)
    assert ("sync" in limited["warning"]) == bool(source)
