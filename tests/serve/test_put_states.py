"""A page that is PUT passes the same gate as a file, and the reply says what became of it."""

import twofold
from twofold import Page

KB = "/api/kb/default"
MERGER = "# Merger\n\n" + " ".join(f"Clause {n} moves team {n * 7} to floor {n * 3}." for n in range(1, 15))


def test_a_key_can_edit_publish_and_delete_a_draft_that_it_cannot_read(served):
    writer, path = served.client(write=True, groups=["hr"]), f"{KB}/pages/launch"
    draft = {"text": "---\ndraft: true\n---\n# Launch\n\nThe otter plan starts in March."}
    for body, result in [(draft | {"groups": ["hr"]}, "added"), (draft, "unchanged")]:
        reply = writer.put(path, json=body).json()
        assert (reply["result"], reply["state"], "draft" in reply["hidden"]) == (result, "unpublished", True)
        assert writer.get(path).status_code == 404
    assert writer.put(path, json={"text": "# Launch\n\nIt starts today.", "groups": None}).json()["state"] == "listed"
    assert writer.get(path).json()["groups"] == ["hr"]
    writer.put(path, json=draft)
    assert writer.delete(path).status_code == 204


def test_a_copy_of_restricted_text_is_withheld_until_it_is_sent_as_public(served):
    with twofold.open(served.store) as base:
        base.add(Page("deals/merger", MERGER, groups=["board"]))
    writer, manager, path = served.client(write=True), served.client(write=True, groups=None), f"{KB}/pages/news"
    reply = writer.put(path, json={"text": MERGER})
    assert reply.json()["state"] == "withheld" and "deals" not in reply.text and "board" not in reply.text
    assert "deals/merger" in manager.put(path, json={"text": MERGER}).json()["hidden"]
    assert manager.put(path, json={"text": MERGER, "groups": []}).json()["state"] == "listed"
    assert served.visitor().get(path).status_code == 200


def test_every_key_is_warned_of_a_synced_page_and_of_text_that_was_cut(served, tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "looms.md").write_text("# Looms\n\nWarp the loom.\n")
    for groups in (None, ["hr"]):
        with twofold.open(served.store) as base:
            base.index(folder)
        with twofold.connect(served.url, served.key(write=True, groups=groups)) as kb:
            cut = Page("cut", f"# Shuttles\n\nWind one for {groups}.\n\n<!-- check this\n\nThen throw it.")
            report = kb.add([Page("docs/looms.md", "# Looms\n\nA quick fix."), cut])
        assert report.updated >= 1 and "sync" in report.warnings["docs/looms.md"]
        assert "comment" in report.warnings["cut"]
