"""A whole store is deleted and made anew under a server's handles."""

import shutil
import uuid
from contextlib import closing
from urllib.parse import urlsplit

import httpx
import pytest

import twofold
from twofold import Page, TwofoldError
from twofold.serve.keys import Keys


@pytest.fixture
def own_store(store_location):
    """The address of a store that no other test uses, and a way to delete it."""
    name, url = f"anew_{uuid.uuid4().hex}", urlsplit(store_location)

    def delete():
        if not url.scheme:
            shutil.rmtree(store_location)
        elif url.scheme == "postgresql":
            import psycopg

            with psycopg.connect(url._replace(query="").geturl(), autocommit=True) as db:
                db.execute(f"DROP SCHEMA {name} CASCADE")
        else:
            with httpx.Client(base_url=f"http://{url.netloc}", trust_env=False, timeout=60) as cluster:
                for index in cluster.get(f"/{name}.*/_settings").json():
                    cluster.delete(f"/{index}").raise_for_status()

    own = {"query": f"schema={name}"} if url.scheme == "postgresql" else {"path": f"/{name}"}
    yield url._replace(**own).geturl() if url.scheme else store_location, delete
    delete()


def test_old_pages_and_keys_go_with_their_store(own_store, embedder):
    location, delete = own_store
    with twofold.open(location, embedder=embedder) as base, closing(Keys(location, create=False)) as keys:
        base.configure(language="en")
        base.add(Page("plan", "The merger closes in May."))
        secret, _ = keys.create("old", None, (), write=True)
        assert base.search("merger").results
        delete()
        for use in (lambda: base.search("merger"), lambda: base.add(Page("a", "Lost.")), lambda: keys.find(secret)):
            with pytest.raises(TwofoldError):
                use()
        with twofold.open(location, embedder=embedder) as anew:
            anew.configure(language="en")
            anew.add(Page("plan", "The merger closes in June.", groups=["board"]))
            assert (keys.find(secret), base.page("plan"), base.search("merger").results) == (None, None, [])
            assert "June" in base.search("merger", groups="board").results[0].text
            base.add(Page("note", "Kept."))
            assert anew.page_ids() == ["note", "plan"]
