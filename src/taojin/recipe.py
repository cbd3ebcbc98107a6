"""Recipes: reading, `--set`, validation, and the resolved form that reproduces a run."""

import hashlib
import inspect
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic import ValidationError

from taojin import __version__
from taojin.errors import UsageError, unknown
from taojin.steps.base import Step
from taojin.steps.registry import BUILT_IN, find_step, step_file
from taojin.steps.trail import READER

FORMAT_VERSION = 1
BUILT_IN_FOLDER = Path(__file__).parent / "recipes"
_KEYS = ("format_version", "description", "steps", "fingerprint", "versions")
_MOST_BYTES, _MOST_VALUES = 1 << 20, 200_000

RecipeLike = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Any]
Settings = Mapping[str, Any] | Sequence[str]


class Stage(NamedTuple):
    """A step in its place in a recipe."""

    name: str  # what `--set` and the ledger call it
    kind: str  # a built-in or installed name, or an import path
    step: Step

    def __reduce__(self) -> tuple[Any, ...]:
        """A process that was not forked must load a step's file for itself."""
        if ".py:" not in self.kind:
            return Stage, tuple(self)
        return _build, (_Entry(self.name, self.kind, None, self.step.resolved_options()), Path())


@dataclass(frozen=True)
class Recipe:
    stages: tuple[Stage, ...]
    description: str = ""
    steps: tuple[Any, ...] = ()  # as they were given

    def resolved(self) -> dict[str, Any]:
        steps = [
            {kind: ({} if name == _default_name(kind) else {"name": name}) | step.resolved_options()}
            for name, kind, step in self.stages
        ]
        versions = {"taojin": __version__} | {
            name: version for name, kind, step in self.stages if (version := _version(kind, step))
        }
        same_numbers = json.loads(json.dumps([steps, versions]), parse_int=float)  # 3 and 3.0 are one limit
        fingerprint = hashlib.sha256(json.dumps(same_numbers, sort_keys=True).encode()).hexdigest()[:16]
        return {"format_version": FORMAT_VERSION, "fingerprint": fingerprint, "versions": versions, "steps": steps}

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.resolved(), sort_keys=False, allow_unicode=True, width=120)


def built_in_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN_FOLDER.glob("*.yaml"))}


def load_recipe(given: RecipeLike = "default", settings: Settings = ()) -> Recipe:
    """From a built-in name, a file, a mapping with `steps`, or the list of steps itself."""
    folder = Path.cwd()
    content: Any = given
    if isinstance(given, str | os.PathLike):
        path = built_in_recipes().get(given, Path(given)) if isinstance(given, str) else Path(given)
        content, folder = _read(path), path.parent
    if isinstance(content, list | tuple):
        content = {"steps": content}
    _check_outline(content)
    entries = [_entry(item, folder) for item in content["steps"]]
    names = [entry.name for entry in entries]
    for name in names:
        if names.count(name) > 1:
            raise UsageError(f"two steps are called '{name}'; give one a `name` option")
    for key, value in _settings(settings):
        _apply_setting({entry.name: entry for entry in entries}, key, value)
    return Recipe(
        tuple(_build(entry, folder) for entry in entries), str(content.get("description", "")), tuple(content["steps"])
    )


class _Entry(NamedTuple):
    name: str
    kind: str
    step_class: type[Step] | None  # None if it is still to be found
    options: dict[str, Any]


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


def _read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except FileNotFoundError:
        is_name = not path.suffix and len(path.parts) == 1
        raise UsageError(
            unknown("recipe", str(path), built_in_recipes()) if is_name else f"no such recipe: {path}"
        ) from None
    except OSError as error:
        raise UsageError(f"cannot read the recipe {path}: {error.strerror}") from None
    if len(data) > _MOST_BYTES:
        raise UsageError(f"the recipe {path} is larger than 1 MiB")
    if data.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"{"):
        data = data.replace(b"\t", b" ")  # JSON may be indented with tabs, which YAML forbids
    return _parse(data, f"the recipe {path}")


def _parse(data: bytes | str, what: str) -> Any:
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


def _check_outline(content: Any) -> None:
    for key in content if isinstance(content, Mapping) else ():
        if key not in _KEYS:
            raise UsageError(unknown("recipe key", str(key), _KEYS))
    if not isinstance(content, Mapping) or not isinstance(content.get("steps"), list | tuple):
        raise UsageError("a recipe needs `steps`: a list, each item a step's name or `name: {options}`")
    if content.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise UsageError(
            f"the recipe has format_version {content['format_version']}; this taojin reads {FORMAT_VERSION}"
        )


def _entry(item: Any, folder: Path) -> _Entry:
    if isinstance(item, Step):
        module = type(item).__module__
        built_in = _default_name(type(item).__name__)
        kind = built_in if module.startswith("taojin.") else f"{module}:{type(item).__name__}"
        return _Entry(built_in, kind, type(item), {name: getattr(item, name) for name in item.model_fields_set})
    kind, options = next(iter(item.items())) if isinstance(item, Mapping) and len(item) == 1 else (item, None)
    if not isinstance(kind, str) or not isinstance(options, Mapping | None):
        raise UsageError(
            f"a step must be a name or `name: {{options}}`, with options indented below the name; got {item!r}"
        )
    step_class, options = find_step(kind, folder), dict(options or {})
    module, _, attribute = kind.rpartition(":")
    if module and (path := step_file(module, folder)):
        kind = f"{path}:{attribute}"  # so that the resolved recipe finds it from any folder
    name = options.pop("name", _default_name(kind))
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name) or name == READER:
        raise UsageError(f"{name!r} cannot be a step's name: use letters, digits, _ and -, and not '{READER}'")
    return _Entry(name, kind, step_class, options)


def _default_name(kind: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", kind.rpartition(":")[2]).lower()


def _settings(settings: Settings) -> list[tuple[str, Any]]:
    if isinstance(settings, Mapping):
        return list(settings.items())
    pairs = []
    for setting in [settings] if isinstance(settings, str) else settings:
        key, equals, value = setting.partition("=")
        if not (equals and value):
            raise UsageError(f"--set takes step.option=value, not '{setting}'")
        pairs.append((key.strip(), _parse(value, f"the value of --set {key}")))
    return pairs


def _apply_setting(entries: Mapping[str, _Entry], key: str, value: Any) -> None:
    name, *path = key.split(".")
    if name not in entries:
        problem = f"the recipe has no step '{name}'" if name in BUILT_IN else unknown("step", name, entries)
        raise UsageError(f"--set {key}: {problem}")
    if not path:
        raise UsageError(f"--set takes step.option=value, not '{key}=...'")
    options = entries[name].options
    for part in path[:-1]:
        inner = options.get(part)
        options[part] = dict(inner) if isinstance(inner, Mapping) else {}
        options = options[part]
    options[path[-1]] = value


def _build(entry: _Entry, folder: Path) -> Stage:
    step_class = entry.step_class or find_step(entry.kind, folder)
    try:
        return Stage(entry.name, entry.kind, step_class.model_validate(entry.options, context=folder))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise UsageError(f"{entry.name}: {unknown('option', place, step_class.model_fields)}") from None
        message = problem["msg"].removeprefix("Value error, ").replace("valid tuple", "list")
        got = f" (got {problem['input']!r})" if place and problem["type"] != "missing" else ""
        raise UsageError(f"{entry.name}{'.' if place else ''}{place}: {message}{got}") from None


def _version(kind: str, step: Step) -> str | None:
    """What a step's results depend on besides its options. For a user's step, that is its source."""
    if kind in BUILT_IN:
        return step.version()
    try:
        source = Path(inspect.getfile(type(step))).read_bytes()
    except (OSError, TypeError):  # defined in a notebook or a shell
        return step.version()
    return hashlib.sha256(source + str(step.version()).encode()).hexdigest()[:16]
