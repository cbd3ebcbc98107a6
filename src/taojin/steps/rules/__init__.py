"""Steps that judge a text by counts and shares."""
