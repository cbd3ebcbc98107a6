"""The options that several commands share."""

from typing import Annotated

import typer

Inputs = Annotated[
    list[str],
    typer.Argument(help="Files, folders, globs or URLs such as s3://...; - is standard input.", metavar="INPUT..."),
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="STEP.OPTION=VALUE", help="Change one option of the recipe.")
]
Workers = Annotated[int | None, typer.Option(help="Worker processes.  [default: 80% of the usable cores]", metavar="N")]
TextField = Annotated[str, typer.Option(help="The field that holds the text; a.b for a nested one.", metavar="F")]
IdField = Annotated[str, typer.Option(help="The field that holds the id.", metavar="F")]
InputFormat = Annotated[
    str | None,
    typer.Option(
        help="jsonl, json, txt, csv, tsv, parquet, html, warc, wet or mindrecord.  [default: by file name]",
        metavar="NAME",
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(help="The encoding of text files, such as gb18030 or big5.  [default: utf-8]", metavar="NAME"),
]
TxtUnit = Annotated[str, typer.Option(help="What a document is in TXT input: file, line or block.", metavar="UNIT")]
MaxRecordMb = Annotated[float, typer.Option(help="A larger record is an error.", metavar="MiB")]
WorkDir = Annotated[str | None, typer.Option(help="Where work files go, such as another disk.", metavar="DIR")]
Recipe = Annotated[str, typer.Option(help="A built-in recipe or a YAML file.", metavar="NAME|FILE")]
FinishedRun = Annotated[str, typer.Argument(help="The output folder of a finished run.", metavar="OUT")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
MetricsPort = Annotated[int | None, typer.Option(help="Serve Prometheus metrics on this port.", metavar="PORT")]
MetricsHost = Annotated[str, typer.Option(help="The address to serve them on.", metavar="HOST")]
LogFormat = Annotated[str, typer.Option(help="Of standard error: text, or json for an object a line.", metavar="NAME")]
