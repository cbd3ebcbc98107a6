"""Steps that keep harmful and personal content out."""
