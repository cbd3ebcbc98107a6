"""Which reader takes which file."""

from importlib import import_module

from taojin.io.compression import SUFFIXES
from taojin.io.reading import Reader, ReadOptions

_READERS = {
    "jsonl": ("json_reader", "JsonReader"),
    "json": ("json_reader", "JsonReader"),
    "txt": ("txt_reader", "TxtReader"),
    "csv": ("csv_reader", "CsvReader"),
    "tsv": ("csv_reader", "TsvReader"),
    "parquet": ("parquet_reader", "ParquetReader"),
    "html": ("html_reader", "HtmlReader"),
    "warc": ("warc_reader", "WarcReader"),
    "wet": ("warc_reader", "WarcReader"),
}
INPUT_FORMATS = tuple(_READERS)
_ALIASES = {"ndjson": "jsonl", "text": "txt", "htm": "html", "xhtml": "html", "shtml": "html", "pq": "parquet"}


def format_of(name: str) -> str | None:
    name = name.lower()
    suffix = (name.rpartition(".")[0] if name.endswith(SUFFIXES) else name).rpartition("/")[2].rpartition(".")
    found = _ALIASES.get(suffix[2], suffix[2])
    return found if suffix[1] and found in _READERS else None


def reader_for(input_format: str, options: ReadOptions) -> Reader:
    module, name = _READERS[input_format]
    return getattr(import_module(f"taojin.io.{module}"), name)(options)
