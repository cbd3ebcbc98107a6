"""A recipe as a part of a MindSpore input pipeline."""

from taojin.mindspore.applying import apply
from taojin.mindspore.reading import dataset

__all__ = ["apply", "dataset"]
