"""Where a site generator publishes each file, and what it names each heading. One module for each generator."""
