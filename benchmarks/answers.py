"""Measures `ask` on the labelled help centres, with any model as the reader.

uv run python benchmarks/answers.py prompts DATA OUT   # OUT/prompts/ID.json has the messages, and OUT/key the labels
uv run python benchmarks/answers.py score OUT          # reads each reply from OUT/replies/ID.txt
uv run python benchmarks/answers.py score OUT --chat openai:MODEL@URL [--seconds N]
uv run python benchmarks/answers.py threshold DATA     # who is turned away unread, at each least confidence
uv run python benchmarks/answers.py time DATA          # what `ask` adds before its request goes out
"""

import argparse
import json
import random
import tempfile
import threading
import time
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import fmean, median

from labelled import HELP_CENTRES, OWN_WORDS, json_lines, open_sites, with_written_questions

from twofold import Citation, Context, ModelError
from twofold.ask.answering import OFF_TOPIC
from twofold.ask.prompt import DECLINE
from twofold.ask.reply import ReplyReader
from twofold.models.registry import as_chat
from twofold.models.remote.reasoning import ReplyFilter
from twofold.settings import Settings

SEED = 0
SAMPLE = {"own words": 100, "unanswered": 60}
THRESHOLDS = sorted({0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, OFF_TOPIC})
# A stream calls its model only when it is read, and these are never read.
UNUSED_MODEL = "openai:unused@http://127.0.0.1:1/v1"


def labelled_rows(data, site):
    for row in json_lines(data / site.group / site.name / "questions.jsonl"):
        yield row | {"site": site.name, "kind": "own words" if row["kind"] in OWN_WORDS else row["kind"]}


def history_of(row):
    return [{"role": "user", "content": text} for text in row.get("history", ())]


def write_prompts(args):
    """A question that is turned away unread has no prompt, and is scored as declined."""
    chooser, sites = random.Random(SEED), list(open_sites(args.data, args.store, [HELP_CENTRES]))
    rows = [row for site in sites for row in labelled_rows(args.data, site)]
    sample = []
    for kind, size in SAMPLE.items():
        sample += chooser.sample([row for row in rows if row["kind"] == kind], size)
    chooser.shuffle(sample)
    prompts, key = {}, {}
    for site in sites:
        with site.kb as kb, with_written_questions(site):
            kb.configure(chat=UNUSED_MODEL)
            for number, row in enumerate(sample, 1):
                if row["site"] == site.name:
                    call = kb.ask_stream(row["text"]).call
                    key[f"{number:03}"] = row | {"context": call and call.context.to_dict()}
                    if call:
                        prompts[f"{number:03}"] = call.messages
            kb.configure(chat=None)
    for folder in ("prompts", "key", "replies"):
        (args.out / folder).mkdir(parents=True, exist_ok=True)
    for name, messages in sorted(prompts.items()):
        text = json.dumps(messages, indent=1, ensure_ascii=False)
        (args.out / "prompts" / f"{name}.json").write_text(text, encoding="utf-8")
    (args.out / "key" / "labels.json").write_text(json.dumps(key), encoding="utf-8")
    print(f"{len(prompts)} prompts. {len(key) - len(prompts)} more questions were turned away unread.")


def reply_to(name, args):
    if args.chat:
        messages = json.loads((args.out / "prompts" / f"{name}.json").read_text(encoding="utf-8"))
        return as_chat(args.chat).reply(messages).text
    reasoning = ReplyFilter(None, expects_unmarked=False)
    text = (args.out / "replies" / f"{name}.txt").read_text(encoding="utf-8")
    return reasoning.feed(text) + reasoning.finish(is_cut=False)


def cited_pages(context, reply):
    """The pages that the answer cites, in order. A no cites none."""
    reader = ReplyReader(Context(**context | {"passages": [Citation(**fields) for fields in context["passages"]]}))
    reader.feed(reply)
    reader.finish()
    return [citation.page for citation in reader.answer(Settings()).citations]


def score(args):
    key = json.loads((args.out / "key" / "labels.json").read_text(encoding="utf-8"))
    outcomes, failures, deadline = defaultdict(list), Counter(), time.monotonic() + args.seconds
    for name, row in sorted(key.items()):
        if time.monotonic() > deadline:
            break
        context, right = row["context"], {f"docs/{page}" for page in row["pages"]}
        try:
            cited = cited_pages(context, reply_to(name, args)) if context else []
        except (FileNotFoundError, ModelError) as error:
            failures[type(error).__name__] += 1
            continue
        outcome = {"declined": not cited, "wrong answer": bool(cited) and right.isdisjoint(cited)}
        if right:
            given = [passage["page"] for passage in context["passages"]] if context else []
            outcome["cites a right page"] = not right.isdisjoint(cited)
            outcome["cites it first"] = not right.isdisjoint(cited[:1])
            outcome["was given a right page"] = not right.isdisjoint(given)
        outcomes[row["kind"]].append(outcome | {"turned away unread": not context})
    for kind, rows in sorted(outcomes.items()):
        print(f"{kind}: {len(rows)} questions")
        for column in rows[0]:
            label = "wrongly declined" if (kind, column) == ("own words", "declined") else column
            count = sum(row[column] for row in rows)
            print(f"  {label:24}{count:4}  {count / len(rows):6.1%}")
    if failures:
        print(f"Left out for want of a reply: {dict(failures)}")


def threshold(args):
    confidences = defaultdict(list)

    def measure(site, suffix):
        for row in labelled_rows(args.data, site):
            confidence = site.kb.search(row["text"], history=history_of(row)).confidence
            confidences[f"{site.group}{suffix}: {row['kind']}"].append(confidence)
            if row["pages"]:
                confidences[f"{site.group}{suffix}: all answerable"].append(confidence)

    for site in open_sites(args.data, args.store):
        with site.kb:
            measure(site, "")
            if site.written:
                with with_written_questions(site):
                    measure(site, ", written questions")
    print(" " * 55 + "".join(f"{least:7}" for least in THRESHOLDS))
    for kind, values in sorted(confidences.items()):
        shares = (fmean(value < least for value in values) for least in THRESHOLDS)
        print(f"{kind:50}{len(values):5}" + "".join(f"{share:7.1%}" for share in shares))


class _Declining(BaseHTTPRequestHandler):
    """A chat server that notes the process's CPU time when a request has arrived."""

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.arrived = time.process_time()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": DECLINE}}]}).encode())

    def log_message(self, *arguments):
        pass


def time_added(args):
    """In CPU time. Questions are searched and asked in turn, and each only once, so that no cache has seen it."""
    server = HTTPServer(("127.0.0.1", 0), _Declining)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for site in open_sites(args.data, args.store):
        searches, asks = [], []
        questions = [question.text for question in site.answerable]
        with site.kb as kb:
            kb.configure(chat=f"openai:mock@http://127.0.0.1:{server.server_port}/v1")
            for searched, asked in zip(questions[::2], questions[1::2], strict=False):
                started = time.process_time()
                kb.search(searched)
                between = time.process_time()
                searches.append(1000 * (between - started))
                with kb.ask_stream(asked) as stream:
                    stream.answer()
                if stream.calls_model:
                    asks.append(1000 * (server.arrived - between))
            kb.configure(chat=None)
        search, added = median(searches), median(asks) - median(searches)
        print(f"{site.name:12}search {search:5.1f} ms, ask adds {added:5.1f} ms: {added / search:.2f} searches")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for name, run in {"prompts": write_prompts, "threshold": threshold, "time": time_added}.items():
        command = commands.add_parser(name)
        command.add_argument("data", type=Path)
        command.add_argument("--store", help="keep the indexes here between runs")
        command.set_defaults(run=run)
    commands.choices["prompts"].add_argument("out", type=Path)
    scoring = commands.add_parser("score")
    scoring.add_argument("out", type=Path)
    scoring.add_argument("--chat", help="ask this model, in place of reading the replies from files")
    scoring.add_argument("--seconds", type=float, default=float("inf"), help="stop asking after so long")
    scoring.set_defaults(run=score, store=None)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        args.store = args.store or scratch
        args.run(args)


if __name__ == "__main__":
    main()
