"""The median time of each feature that writes or administers, through the library, HTTP and the command.

The last two columns give the search that follows in the same process. The store must be a folder. The script works on a
temporary copy of it, and embeds with the knowledge base's own model.

uv run python benchmarks/writes.py DATA --chunks 100000    # or --site fastapi
"""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
from load import keys
from measuring import COMMAND, serving
from scale import arguments, kb_name, questions

import twofold
from twofold.evaluate.datasets import read_corpus

ROUNDS, PAGES = 3, 20
TAUGHT_PAGES, QUESTIONS_A_PAGE = 20, 20
WAYS = ("Library", "HTTP", "Command")
COLUMNS = (*WAYS, "Next search, Library", "Next search, HTTP")
CONFIG = """
[settings]
synonyms = ["{name} = applied"]

[[sources]]
location = "{name}"

[[rules]]
query = "{name}"
pin = "{name}/0.md"
"""


class Feature(NamedTuple):
    """`library` takes a knowledge base, and `http` a client. `command` has the words, and `before` is not timed."""

    library: Callable | None = None
    http: Callable | None = None
    command: list | None = None
    before: Callable = lambda: None
    writes: bool = True


def new_folder(folder, pages):
    """Each folder has other text, because the same text would not be embedded again."""
    folder.mkdir()
    for number, page in enumerate(islice(pages, PAGES)):
        (folder / f"{number}.md").write_text(f"# Page {number} of {folder.name}\n\n{page.text}", encoding="utf-8")
    return folder


def change_a_page(folder):
    with (folder / "0.md").open("a", encoding="utf-8") as file:
        file.write(f"\n\nThis page was changed at {time.time()}.\n")


def indexing(work, name, pages, url):
    local, pushed, applied = (new_folder(work / f"{name}-{use}", pages) for use in ("local", "pushed", "applied"))
    config = work / f"{name}.toml"
    config.write_text(CONFIG.format(name=applied.name))
    index = Feature(lambda kb: kb.index(local), None, ["index", local])
    push = Feature(None, lambda client: client.index(pushed), ["index", pushed, f"--server={url}"])
    apply = Feature(lambda kb: kb.apply(config), None, ["apply", config])
    return {
        f"Index {PAGES} new pages": index,
        "Index, unchanged": index,
        "Index, one page changed": index._replace(before=partial(change_a_page, local)),
        f"Push {PAGES} new pages": push,
        "Push, unchanged": push,
        "Push, one page changed": push._replace(before=partial(change_a_page, pushed)),
        f"Apply, with {PAGES} new pages": apply,
        "Apply, unchanged": apply,
        "Apply, dry run": Feature(
            lambda kb: kb.apply(config, dry_run=True), None, ["apply", config, "--dry-run"], writes=False
        ),
    }


def curating(work, name, page_ids, texts):
    """The import replaces the questions of the round before, so that every round meets as many."""
    file, page, question = work / f"{name}.jsonl", page_ids[0], f"how do I start {name}"
    numbered = (f"{text[:60]} {name} {number}" for number, text in enumerate(cycle(texts)))
    lines = ({"page": one, "by": "person", "questions": list(islice(numbered, QUESTIONS_A_PAGE))} for one in page_ids)
    file.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    several, synonym = list(islice(numbered, QUESTIONS_A_PAGE)), f"{name} = added"

    def everywhere(call, command):
        return Feature(call, call, command)

    return {
        f"Import {len(page_ids) * QUESTIONS_A_PAGE:,} questions": Feature(
            lambda kb: kb.import_questions(file, replace=True), None, ["questions", "import", file, "--replace"]
        ),
        "Add a question": everywhere(lambda kb: kb.add_questions(page, question), ["questions", "add", page, question]),
        f"Add {QUESTIONS_A_PAGE} questions": everywhere(
            lambda kb: kb.add_questions(page, several), ["questions", "add", page, *several]
        ),
        "Add a synonym": everywhere(lambda kb: kb.add_synonym(synonym), ["synonyms", "add", synonym]),
        "Add a rule": everywhere(lambda kb: kb.add_rule(name, pin=page), ["rules", "add", name, f"--pin={page}"]),
        "Feedback": everywhere(lambda kb: kb.feedback(question, True, pages=[page]), None),
    }


def administering(http, kb, token, text):
    def get(path, **options):
        return Feature(http=lambda _: http.get(path, **options).raise_for_status(), writes=False)

    return {
        "Make a token": Feature(http=lambda client: client.token(), writes=False),
        "Search with a token": get(f"api/kb/{kb}/search", params={"q": text}, headers={"x-api-key": token}),
        "Metrics": get("metrics"),
        "Status, strict": Feature(lambda kb: kb.status(), None, ["status", "--strict"], writes=False),
        "Export the configuration": Feature(lambda kb: kb.export_config(), None, ["config", "--export"], writes=False),
    }


def by_command(words, kb):
    """`--strict` exits with 1 for a withheld page, which the knowledge base may well have."""
    done = subprocess.run([COMMAND, *words, f"--kb={kb}"], capture_output=True, text=True)
    assert done.returncode == 0 or (done.stdout and "--strict" in words), done.stderr


def milliseconds(action, *given):
    started = time.perf_counter()
    action(*given)
    return 1000 * (time.perf_counter() - started)


def measure(work, store, name, texts, pages):
    """For each feature, the times of each column."""
    times, asked = defaultdict(lambda: defaultdict(list)), cycle(texts)
    with (
        twofold.open(store, name, create=False) as kb,
        keys(COMMAND, store, name, 1, "--write", "--all-groups") as [key],
        serving(COMMAND, store, "--rate=100000", "--workers=1") as (_, started),
        closing(twofold.connect(started["url"], key, kb=name)) as client,
        httpx.Client(base_url=started["url"], headers={"x-api-key": key}, timeout=120, trust_env=False) as http,
    ):
        os.environ |= {"TWOFOLD_KEY": key, "TWOFOLD_STORE": str(store)}
        kb.configure(analytics_days=30)
        page_ids, callers = kb.page_ids()[:TAUGHT_PAGES], {"Library": kb, "HTTP": client}
        for way, caller in callers.items():  # Loads the code and the model, and finishes any migration.
            caller.index(new_folder(work / f"warm-{way}", pages))
            for text in texts:
                caller.search(text)
        for number, way in product(range(ROUNDS), WAYS):
            turn = f"{way.lower()}{number}"
            features = indexing(work, turn, pages, started["url"]) | curating(work, turn, page_ids, texts)
            for label, feature in (features | administering(http, name, client.token(), next(asked))).items():
                columns, call = times[label], getattr(feature, way.lower())
                if call is None:
                    continue
                feature.before()
                if way == "Command":
                    columns[way].append(milliseconds(by_command, call, name))
                    continue
                callers[way].search(next(asked))  # Catches up with the writes of other processes.
                columns[way].append(milliseconds(call, callers[way]))
                if feature.writes:
                    columns[f"Next search, {way}"].append(milliseconds(callers[way].search, next(asked)))
    return times


def main():
    parser = arguments(__doc__)
    parser.add_argument("--site")
    args = parser.parse_args()
    if not Path(args.store).is_dir():
        parser.error("--store must be the folder of a store")
    texts, name = questions(args.data, args.site), args.site or kb_name(args.chunks)
    # No knowledge base has this text. A copy of one of its restricted pages would be withheld.
    pages = iter(read_corpus(args.data / "scifact"))
    with TemporaryDirectory() as folder:
        work = Path(folder)
        times = measure(work, shutil.copytree(args.store, work / "store"), name, texts, pages)
    print(f"| ms | {' | '.join(COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}")
    for label, columns in times.items():
        cells = (f"{statistics.median(columns[column]):.1f}" if column in columns else "" for column in COLUMNS)
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
