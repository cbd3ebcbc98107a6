"""Steps that make text clean and comparable."""
