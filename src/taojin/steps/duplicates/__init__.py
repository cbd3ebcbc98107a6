"""Steps that compare documents across the corpus."""
