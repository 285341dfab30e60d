"""From a query to a response. Start at `pipeline.STAGES`."""
