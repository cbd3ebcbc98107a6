"""Looking into inputs and finished runs: profile, report, explain and diff."""
