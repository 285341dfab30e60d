"""Models reached over HTTP. Each is named by one string that is safe to store: see `address`."""
