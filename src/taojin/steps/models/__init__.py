"""Steps that judge a text with a model."""
