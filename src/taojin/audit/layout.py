"""The names within an output folder."""

DATA, DROPPED, LEDGER = "data", "dropped", "ledger"
SUMMARY, ERRORS, RECIPE, REPORT = "summary.json", "errors.jsonl", "recipe.yaml", "report.html"
STATE, FINDINGS, INPUTS = "run.json", "findings.json", "inputs.parquet"  # in the state folder
