"""The HTTP API, its keys, the search page and MCP. All of them reach data through `access`."""
