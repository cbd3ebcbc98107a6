"""Steps that choose a part of the corpus."""
