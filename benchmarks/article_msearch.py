"""The msearch of "Hybrid search in production", as a baseline on OpenSearch and Elasticsearch.

It takes the article's pool and candidates for ten hits, and its rules for partial and fuzzy matches. It differs in
three ways. OpenSearch has its own form of the knn clause. Hits come without their vectors. And there is no floor of 100
tokens, which would leave out many short pages that twofold does search.
"""

import json
import re
from contextlib import contextmanager
from itertools import islice

import httpx
from short_pages import DIMENSION, exported_chunks, free_embedder

from twofold.stores.elastic.address import parse_address

POOL, CANDIDATES = 50, 500
FIELDS = ["search_terms^4", "text^3", "title^2", "section"]
VECTOR_FIELDS = {
    "opensearch": {
        "type": "knn_vector",
        "dimension": DIMENSION,
        "method": {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"},
    },
    "elasticsearch": {"type": "dense_vector", "dims": DIMENSION, "similarity": "cosine"},
}
_HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)


@contextmanager
def second_article(url, export):
    """A function from a question to both legs' hits, which it does not fuse."""
    address = parse_address(url)
    index = f"article-{export.name.partition('.')[0]}"
    with httpx.Client(base_url=f"http://{address.hosts[0]}", auth=address.login, timeout=600, trust_env=False) as http:
        if http.head(index).status_code == 404:
            load(http, address.engine, index, export)

        def search(text):
            legs = keyword_leg(text), vector_leg(address.engine, free_embedder([text])[0].tolist())
            lines = [line for leg in legs for line in ({}, {"size": POOL, **leg})]
            return [response["hits"]["hits"] for response in post_lines(http, f"{index}/_msearch", lines)["responses"]]

        yield search


def keyword_leg(text):
    match = {
        "query": text,
        "fields": FIELDS,
        "minimum_should_match": "100%" if len(text.split()) <= 2 else "50%",
        "fuzziness": 0 if re.search(r"[\d_\-./]", text) else "AUTO",
    }
    return {"query": {"multi_match": match}}


def vector_leg(engine, vector):
    if engine == "opensearch":
        clause = {"vector": vector, "k": POOL, "method_parameters": {"ef_search": CANDIDATES}}
        return {"query": {"knn": {"embedding": clause}}}
    return {"knn": {"field": "embedding", "k": POOL, "num_candidates": CANDIDATES, "query_vector": vector}}


def load(http, engine, index, export):
    settings = {"number_of_replicas": 0}
    if engine == "opensearch":
        settings |= {"knn": True, "knn.derived_source.enabled": False}
    fields = {name.partition("^")[0]: {"type": "text"} for name in FIELDS} | {"embedding": VECTOR_FIELDS[engine]}
    mappings = {"properties": fields, "_source": {"excludes": ["embedding"]}}
    http.put(index, json={"settings": {"index": settings}, "mappings": mappings}).raise_for_status()
    chunks = exported_chunks(export)
    while some := list(islice(chunks, 1000)):
        lines = [line for chunk in some for line in ({"index": {"_id": chunk.id}}, document(chunk))]
        assert not post_lines(http, f"{index}/_bulk", lines)["errors"]
    http.post(f"{index}/_refresh").raise_for_status()


def document(chunk):
    headings = _HEADING.findall(chunk.text)
    return {
        "search_terms": " ".join([chunk.title, *headings]),
        "text": chunk.text,
        "title": chunk.title,
        "section": headings[:1],
        "embedding": chunk.vector.astype(float).round(7).tolist(),
    }


def post_lines(http, path, lines):
    content = "".join(f"{json.dumps(line)}\n" for line in lines)
    return http.post(path, content=content, headers={"content-type": "application/x-ndjson"}).raise_for_status().json()
