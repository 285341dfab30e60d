"""Where pages come from. `registry` lists the kinds of source."""
