"""The account of a run: its ledger and summary."""
