"""Masking personal data. A kernel finds the few suspect places, and patterns and checksums judge only those."""

from taojin.steps.safety.pii.step import Pii

__all__ = ["Pii"]
