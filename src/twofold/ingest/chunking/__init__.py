"""From a page's markdown to chunks with their terms."""
