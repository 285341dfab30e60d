import json

import pytest

from twofold import InvalidInput


def languages(pages):
    return {page.id: page.metadata.get("language") for page in pages}


def test_locales_that_share_an_id_are_pages_of_their_own(read):
    rows = "id,Locale,body,draft\n1,en-GB,Lift,\n1,nl,Hijs,\n2,nl,Tuin,\n3,en,Gate,\n3,nl,Hek,true\n4,,Door,"
    assert languages(read(rows, ".csv")) == {
        "f/1/en-gb": "en",
        "f/1/nl": "nl",
        "f/2": "nl",
        "f/3": "en",
        "f/4": None,
    }
    with pytest.raises(InvalidInput, match="line 2 and line 4 have the same id"):
        read("id,lang,body\n1,en,a\n1,nl,b\n1,en,c", ".csv")


def test_a_translation_has_the_language_of_its_key_or_its_locale(read):
    article = {"id": 5, "title": "Keys", "body": "Ask us.", "default_locale": "en"}
    keyed = {"pt-BR": {"title": "Chaves", "body": "Fale."}, "nl": {"title": "Sleutels", "body": "x", "state": "draft"}}
    listed = [{"id": 6, "locale": "sv", "title": "Nycklar", "body": "Ring."}]
    other = {"it": {"title": "IT desk", "body": "Call."}}
    pages = read(json.dumps([article | {"translated_content": keyed, "translations": listed, "teams": other}]), ".json")
    assert languages(pages) == {
        "f/5": "en",
        "f/5/pt-BR/chaves": "pt",
        "f/5/translations/6": "sv",
        "f/5/it/it-desk": None,
    }
    assert [page.metadata["locale"] for page in pages if page.title == "Chaves"] == ["pt-BR"]


def macro(name, body="", **parameters):
    given = "".join(f'<ac:parameter ac:name="{key}">{value}</ac:parameter>' for key, value in parameters.items())
    return f'<ac:structured-macro ac:name="{name}">{given}{body}</ac:structured-macro>'


@pytest.mark.parametrize(
    ("storage", "text"),
    [
        (
            macro(
                "code", "<ac:plain-text-body><![CDATA[<a/> &amp;\n  <!-- b -->]]></ac:plain-text-body>", language="xml"
            ),
            "```xml\n<a/> &amp;\n  <!-- b -->\n```",
        ),
        (
            macro("note", "<ac:rich-text-body><p>Wet.</p></ac:rich-text-body>", title="Floor", icon="true"),
            "Floor\n\nWet.",
        ),
        (macro("widget", url='<ri:url ri:value="https://tv.test/1" />', width="90"), "https://tv.test/1"),
        ('<p>See <ac:link><ri:page ri:content-title="In/out"/></ac:link> first.</p>', "See In/out first."),
        (
            '<p><ac:link><ri:page ri:content-title="A" /><ac:plain-text-link-body><![CDATA[the map]]>'
            '</ac:plain-text-link-body></ac:link> of <time datetime="2025-01-02" />.</p>',
            "the map of 2025-01-02.",
        ),
        (
            "<ac:task-list><ac:task><ac:task-id>7</ac:task-id><ac:task-status>complete</ac:task-status>"
            "<ac:task-body>Lock up</ac:task-body></ac:task></ac:task-list>",
            "- ☒ Lock up",
        ),
        (
            "<p>A<ac:placeholder>x</ac:placeholder><!-- <![CDATA[x]]> --></p>" + macro("excerpt", "x", hidden="true"),
            "A",
        ),
    ],
)
def test_confluence_pages_read_as_confluence_shows_them(read, storage, text):
    page = {"id": "1", "title": "T", "body": {"storage": {"value": storage}}, "_links": {"webui": "/pages/1"}}
    (made,) = read(json.dumps({"results": [page], "_links": {"base": "https://wiki.test/wiki"}}), ".json")
    assert (made.text, made.url) == (text, "https://wiki.test/wiki/pages/1")
