"""What `taojin train` does."""
