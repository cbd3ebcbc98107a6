"""The commands that look into inputs and finished runs."""

import sys
from typing import Annotated, Any

import typer

from taojin.cli.options import AsJson, FinishedRun, Inputs, Recipe, Settings, with_flags
from taojin.errors import UsageError
from taojin.options import EngineOptions, ReadOptions


@with_flags(running=["workers"])
def profile(
    inputs: Inputs = None,
    recipe: Recipe = "default",
    set: Settings = None,
    out: Annotated[
        str | None, typer.Option("-o", "--output", help="Save the suggested recipe.", metavar="FILE")
    ] = None,
    html: Annotated[
        str | None, typer.Option(help="Save the sample's report, with its sliders.", metavar="FILE")
    ] = None,
    sample_mb: Annotated[float, typer.Option(help="The size of the sample that every step sees.", metavar="MB")] = 20,
    *,
    read: ReadOptions,
    running: EngineOptions,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace those files.")] = False,
    as_json: AsJson = False,
) -> None:
    """Sample the input: what it holds, what a run would remove and cost, and a recipe to start from."""
    own = ("out", "html", "overwrite", "as_json", "own")
    options: dict[str, Any] = {name: value for name, value in locals().items() if name not in own} | {"set": set or ()}
    from taojin.cli.printing import profiling, progress
    from taojin.io.storage import Location, plain_storage_errors
    from taojin.review.profile import profile

    with plain_storage_errors():
        for file in filter(None, (out, html)):
            if not overwrite and Location.parse(file).exists():
                raise UsageError(f"{file} exists; add --overwrite to replace it")
        with progress.shown() as observer:
            result = profile(**options, observer=observer)
        if out:
            Location.parse(out).write(result.suggested_recipe.encode())
        if html:
            Location.parse(html).write(result.page())
    if as_json:
        _print_json({name: getattr(result, name) for name in result.__struct_fields__ if name != "findings"})
    else:
        profiling.print_profile(result, out)
    raise typer.Exit(result.sample.exit_status)


def report(out: FinishedRun) -> None:
    """Write a run's report.html again, and print its path."""
    from taojin.review.output import report

    print(report(out))


def explain(
    out: FinishedRun,
    id: Annotated[str | None, typer.Argument(help="A document's id, or its source:position.", metavar="[ID]")] = None,
    step: Annotated[str | None, typer.Option(help="List the documents that this step dropped.", metavar="NAME")] = None,
    reason: Annotated[str | None, typer.Option(help="List those dropped for this reason.", metavar="NAME")] = None,
    limit: Annotated[int, typer.Option(help="The most documents to show.", metavar="N", min=1)] = 20,
    text: Annotated[bool, typer.Option(help="Read the input again, to show the text and its edits.")] = True,
    as_json: AsJson = False,
) -> None:
    """Say why a document was kept, edited or dropped; or list dropped documents."""
    from taojin.cli.printing import explaining
    from taojin.io.storage import plain_storage_errors
    from taojin.review import explain, output

    if id is not None and (step or reason):
        raise UsageError("give an ID, or --step and --reason to list documents, not both")
    if id is None:
        found = explain.listing(out, step=step, reason=reason, limit=limit)
        return _print_json(found) if as_json else explaining.print_listing(found)
    if as_json:
        return _print_json(explain.explain(out, id, text=text, limit=limit))
    # The ledger's part is printed first, since the text needs the kernels.
    for number, each in enumerate(explain.explain(out, id, text=False, limit=limit)):
        print(end="\n" * bool(number))
        explaining.print_explanation(each)
        sys.stdout.flush()
        if text:
            from taojin.review.replay import replay

            with plain_storage_errors():
                replayed = replay(output.Output(out), each.row)
            explaining.print_text(replayed)


def diff(
    a: Annotated[str, typer.Argument(help="The output folder of one run.", metavar="OUT_A")],
    b: Annotated[str, typer.Argument(help="That of another run of the same input.", metavar="OUT_B")],
    examples: Annotated[int, typer.Option(help="Examples of each of the largest changes.", metavar="N")] = 2,
    target: Annotated[
        str | None, typer.Option(help="Also compare as training data for this text.", metavar="FILE")
    ] = None,
    target_field: Annotated[str, typer.Option(help="The field that holds the target's text.", metavar="F")] = "text",
    tokens: Annotated[int, typer.Option(help="The most tokens to train on, from each run.", metavar="N")] = 4_000_000,
    as_json: AsJson = False,
) -> None:
    """Compare two runs: their recipes, and the documents that changed sides."""
    from taojin.cli.printing import explaining
    from taojin.review.diff import diff

    result = diff(a, b, examples=examples, target=target, target_field=target_field, tokens=tokens)
    _print_json(result) if as_json else explaining.print_difference(result)


def _print_json(value: Any) -> None:
    import msgspec

    print(msgspec.json.format(msgspec.json.encode(value)).decode())
