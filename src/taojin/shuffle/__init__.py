"""Checkpointed tasks over work files, and grouping records on disk by key."""
