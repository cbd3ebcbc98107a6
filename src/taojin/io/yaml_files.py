"""YAML and JSON settings, read within limits of size."""

from pathlib import Path
from typing import Any

import yaml

from taojin.errors import UsageError

_MOST_BYTES, _MOST_VALUES = 1 << 20, 200_000


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuses a repeated key, where YAML libraries silently keep the last."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' stands twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, what: str) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {what}: {error.strerror}") from None
    if len(data) > _MOST_BYTES:
        raise UsageError(f"{what} is larger than 1 MiB")
    if data.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"{"):
        data = data.replace(b"\t", b" ")  # JSON may be indented with tabs, which YAML forbids
    return parse_yaml(data, what)


def parse_yaml(data: bytes | str, what: str) -> Any:
    try:
        content = yaml.load(data, _Loader)
        pending = [content]
        for _ in range(_MOST_VALUES):  # aliases can make a small file vast, or endless
            if not pending:
                return content
            value = pending.pop()
            pending += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
            if len(pending) > _MOST_VALUES:
                break
    except yaml.reader.ReaderError:
        raise UsageError(f"{what} is not UTF-8 text") from None
    except (yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{what} is not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        pass
    raise UsageError(f"{what} is too large or nested too deeply")
