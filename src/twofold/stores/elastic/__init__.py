"""The store on OpenSearch or Elasticsearch. `head.py` explains how it commits without transactions."""
