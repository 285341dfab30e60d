from twofold import Page


def test_the_bar_rises_as_the_kb_comes_to_resemble_any_question(kb):
    kb.add(Page("kiln", "Firing a kiln takes hours."))
    before = kb.search("firing glazed pots", mode="vector").confidence
    kb.add(Page("chatter", "What is the how of in a do to did"))
    assert kb.search("firing glazed pots", mode="vector").confidence < before
    kb.delete("chatter")
    assert kb.search("firing glazed pots", mode="vector").confidence == before


def test_pages_that_still_wait_for_vectors_are_judged_by_keywords(kb, embedder):
    embedder.poison = ""
    kb.add([Page("kiln", "Firing a kiln takes hours."), Page("clay", "Clay must dry first.")])
    assert not kb.search("how long does firing a kiln take").low_confidence
    assert kb.search("how long is a marathon in hours").low_confidence
