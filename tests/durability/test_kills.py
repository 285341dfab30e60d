"""SIGKILL at random moments of the commands that write. TWOFOLD_KILLS says how many."""

import os
import random
import shutil
import signal
import time
from collections import Counter
from contextlib import closing
from itertools import takewhile
from typing import NamedTuple

import pytest
from durability import children
from durability.corpus import PAGES, contents, open_kb, page_of, text_of
from durability.processes import Child, needs_posix

from twofold.errors import NotFound
from twofold.stores import open_store

pytestmark = needs_posix
COMMANDS = ["index", "delete", "reembed", "import"]
KILLS = int(os.environ.get("TWOFOLD_KILLS", "8"))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A store, its export, and its source after pages were changed, removed and added."""
    root = tmp_path_factory.mktemp("kills")
    (docs := root / "docs").mkdir()
    for number in range(PAGES):
        (docs / f"{number}.md").write_text(text_of(number))
    with open_kb(root / "start") as kb:
        kb.configure(language="en", chunk_tokens=64)
        kb.index(docs)
        kb.export_to(root / "kb.gz")
    for number in range(5):
        (docs / f"{number}.md").unlink()
    for number in range(PAGES - 30, PAGES + 15):
        (docs / f"{number}.md").write_text(text_of(number, "new"))
    return root


class Run(NamedTuple):
    acknowledged: set[str]
    end: tuple | None  # None if it was killed.
    seconds: float
    steps: list[int]  # Those before the first acknowledgement.


def run(arguments, kill_after=None, fatal_step=None):
    is_stepped = arguments[0] == "delete"
    child = Child(*([children.command_in_steps, fatal_step] if is_stepped else [children.command]), *arguments)
    assert child.pipe.recv() == "working"
    started = time.monotonic()
    if kill_after is not None:
        time.sleep(kill_after)
        child.process.kill()
    messages = child.messages()
    end = next((message for message in messages if isinstance(message, tuple)), None)
    assert end or child.process.exitcode == -signal.SIGKILL
    acknowledged = {page for pages in messages if isinstance(pages, list) for page in pages}
    steps = list(takewhile(lambda message: isinstance(message, int), messages))
    return Run(acknowledged, end, time.monotonic() - started, steps)


def contents_of_a_copy(store):
    """Reading repairs the indexes, and the next run must meet them as the kill left them."""
    copy = store.with_name("copy")
    shutil.rmtree(copy, ignore_errors=True)
    try:
        return contents(shutil.copytree(store, copy) if store.exists() else copy)
    except NotFound:
        return {}, {}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_kill_loses_nothing_and_the_next_run_ends_as_a_clean_one(world, tmp_path, command, caplog):
    store, chance = tmp_path / "store", random.Random(command)
    given = {
        "index": [world / "docs"],
        "delete": [f"docs/{number}.md" for number in range(8)],
        "reembed": ["--embedder", "other"],
        "import": [world / "kb.gz"],
    }
    arguments = [command, *given[command], "--store", store]

    def reset():
        shutil.rmtree(store, ignore_errors=True)
        if command != "import":
            shutil.copytree(world / "start", store)

    reset()
    before, _ = contents_of_a_copy(store)
    _, (code, _, err), seconds, steps = run(arguments)
    clean = contents(store)
    assert (code, err) == (0, "") and clean[0] != before
    left = Counter()
    while left.total() < KILLS // len(COMMANDS):
        reset()
        # A delete commits too early for a timed kill to come first. So two in three are aimed, first at the commit.
        if is_aimed := command == "delete" and left.total() % 3 != 1:
            acknowledged, end, *_ = run(arguments, fatal_step=chance.choice(steps) if left else steps[-1])
            assert not end
        else:
            acknowledged, end, *_ = run(arguments, kill_after=chance.uniform(0, seconds))
        if end:  # It finished first, which does not count.
            seconds *= 0.9
            continue
        pages, vectors = contents_of_a_copy(store)
        assert all(pages.get(page) == clean[0].get(page) for page in acknowledged)
        assert all(pages.get(page) in (before.get(page), clean[0].get(page)) for page in {*pages, *before})
        assert command != "reembed" or (pages in (before, clean[0]) and len(vectors) == len(clean[1]))
        assert not is_aimed or (pages == before and not acknowledged)
        is_done = (pages, vectors) == clean
        left["all" if is_done else "none" if pages == before else "some"] += 1

        code, _, err = run(arguments).end
        # Both refuse to do again what is done.
        assert (code, err) == (0, "") or (is_done and ("is no page" in err or "already has pages" in err))
        assert contents(store) == clean
        with closing(open_store(store, "default", False)) as opened:
            assert set(opened.check()) <= {"Removed indexes that were left over"}
    assert not caplog.messages, "a kill must not cost an index"
    print(f"\n{command}: kills by how much of the change was visible: {dict(left)}")


@pytest.mark.parametrize("step", ["_synced", "_write_sealed", "build", "remove", "publish"])
def test_a_kill_at_any_step_of_a_merge_loses_nothing_and_leaves_nothing(folder, step, caplog):
    child = Child(children.merge_until_killed, folder, step)
    assert child.messages() == [] and child.process.exitcode == -signal.SIGKILL
    pages, _ = contents_of_a_copy(folder)
    assert [stored.page.text for stored, _, _ in pages.values()] == [
        text_of(number, "new" if number < 30 else "old") for number in range(PAGES)
    ]
    with open_kb(folder) as kb:
        kb.add(page_of(0, "new"))
        assert sorted(path.suffix for path in folder.glob("indexes/*/*.[msp]*")) == [".manifest", ".segment"]
        assert kb.check() == []
    assert contents(folder)[0] == pages and not caplog.messages
