"""From a query to a response. `pipeline` is the list of steps, and each ranking rule has a file."""
