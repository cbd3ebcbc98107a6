"""What a command prints when it is done."""

import sys

from rich import box
from rich.console import Console
from rich.table import Table

from taojin.audit.summary import Summary

_MOST_LISTED = 6


def plain_console() -> Console:
    """Names and reasons are users' text, so nothing in them is markup."""
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)


def print_run(summary: Summary, out: str) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in ("step", "edited", "dropped", "share", "reason", "meaning"):
        table.add_column(
            heading, justify="right" if heading in ("edited", "dropped", "share") else "left", overflow="fold"
        )
    for step in summary.steps:
        lead = [step.name, f"{step.edited:,}" if step.edited else ""]
        for name, reason in step.reasons.items():
            table.add_row(*lead, f"{reason.dropped:,}", f"{reason.dropped / summary.read:.1%}", name, reason.meaning)
            lead = ["", ""]
        if not step.reasons:
            table.add_row(*lead)
    console = plain_console()
    console.print(table)
    print(
        f"\nread {summary.read:,} = kept {summary.kept:,} ({summary.kept / max(summary.read, 1):.1%}) + "
        f"dropped {summary.dropped:,} + errors {summary.errors:,}, in {summary.timings.wall_seconds:,.1f} s"
    )
    if summary.languages:
        print(
            "languages kept:",
            _listed([f"{tag} {each.kept:,} of {each.identified:,}" for tag, each in summary.languages.items()]),
        )
    if summary.unchecked_for_toxicity:
        print("no toxicity model for:", _listed(list(summary.unchecked_for_toxicity)))
    if summary.personal_data:
        print("personal data:", ", ".join(f"{count:,} {kind}" for kind, count in summary.personal_data.items()))
    print(f"output: {out}")
    for note in summary.notes:
        _warn(note)
    if summary.unmasked_fields:
        fields = ", ".join(summary.unmasked_fields)
        _warn(f"other fields hold personal data: {fields}. To mask them too: --set 'pii.fields=[{fields}]'")
    if summary.json_text_fields:
        _warn(f"these columns hold JSON text, as their values have no one type: {', '.join(summary.json_text_fields)}")
    _print_errors(summary, f"{out.rstrip('/')}/errors.jsonl")


def print_score(summary: Summary, out: str) -> None:
    print(f"scored {summary.read - summary.errors:,} documents in {summary.timings.wall_seconds:,.1f} s: {out}")
    _print_errors(summary, f"{out.removesuffix('.parquet')}.errors.jsonl")


def _print_errors(summary: Summary, listed_in: str) -> None:
    if summary.errors:
        counts = {"record": summary.errors - summary.unreadable_files, "file": summary.unreadable_files}
        what = " and ".join(f"{count:,} {name}{'s' * (count > 1)}" for name, count in counts.items() if count)
        _warn("\n  ".join([f"{what} could not be read; see {listed_in}", *summary.first_errors]))


def _listed(items: list[str]) -> str:
    more = f", and {len(items) - _MOST_LISTED} more (see summary.json)" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more


def _warn(message: str) -> None:
    sys.stdout.flush()
    print(f"taojin: {message}", file=sys.stderr)
