"""Storage, and a reader or writer for each format."""
