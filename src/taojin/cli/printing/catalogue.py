"""`taojin steps` and `taojin recipes`, and the reference page of the steps."""

import inspect
import json
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from taojin.cli.printing.tables import print_table
from taojin.errors import UsageError, unknown
from taojin.recipe import KEYS, built_in_recipes, load_recipe
from taojin.steps.base import Step
from taojin.steps.registry import BUILT_IN, LAYERS, find_step, installed_steps

_PLACING = {
    "name": "What --set and the ledger call this step",
    "before": "With `extends`: the step that this one goes before",
    "after": "With `extends`: the step that this one goes after",
}
_REFERENCE_HEAD = """# Steps

`taojin steps --markdown` writes this page. A `min_` or `max_` option limits the signal of the same name, and `null`
turns it off; its line says why a document outside it is dropped. [Recipes](recipes.md) explains `by_language`,
and `when`, which every step takes.
"""


def print_steps() -> None:
    layers = BUILT_IN | dict.fromkeys(installed_steps(), "installed")
    rows = [(name, layer, _about(find_step(name, Path.cwd())).partition("\n")[0]) for name, layer in layers.items()]
    print_table(("step", "layer", "what it does"), rows)
    print("\n`taojin steps NAME` shows a step's options.")


def print_step(name: str) -> None:
    step = find_step(name, Path.cwd())
    print(f"{name}: {_about(step)}\n")
    print_table(("option", "default", "meaning"), _options(step))
    for key, options in _language_defaults(step):
        print(f"\nfor {key}: {options}", end="")
    print()


def reference() -> str:
    lines = [_REFERENCE_HEAD]
    for layer, names in LAYERS.items():
        lines.append(f"## {layer.capitalize()}\n")
        for name in names:
            step = find_step(name, Path.cwd())
            lines += [f"### `{name}`\n", _about(step)]
            if rows := [f"| `{option}` | `{default}` | {meaning} |" for option, default, meaning in _options(step)]:
                lines += ["", "| Option | Default | Meaning |", "|---|---|---|", *rows]
            if defaults := _language_defaults(step):
                lines += [
                    "",
                    "| For | Defaults |",
                    "|---|---|",
                    *(f"| `{key}` | `{options}` |" for key, options in defaults),
                ]
            lines.append("")
    return "\n".join(lines)


def print_recipes() -> None:
    print_table(("recipe", "what it is for"), [(name, load_recipe(name).description) for name in built_in_recipes()])
    print("\n`taojin recipes NAME > mine.yaml` starts a recipe of your own.")


def print_recipe(name: str) -> None:
    if name not in built_in_recipes():
        raise UsageError(unknown("recipe", name, built_in_recipes()))
    print(built_in_recipes()[name].read_text(encoding="utf-8"), end="")


def recipe_schema() -> dict[str, Any]:
    """A JSON Schema of recipe files. Nothing is required, since a recipe may extend another."""
    steps, definitions = {}, dict[str, Any]()
    for name in (*BUILT_IN, *installed_steps()):
        schema = find_step(name, Path.cwd()).model_json_schema()
        definitions |= schema.pop("$defs", {})
        schema.pop("required", None)
        schema["properties"] |= {key: {"type": "string", "description": about} for key, about in _PLACING.items()}
        steps[name] = schema | {"type": ["object", "null"]}
    with_options = {"properties": steps, "patternProperties": {":": {}}, "additionalProperties": False}
    step = [
        {"enum": list(steps)},
        {"type": "string", "pattern": ":"},
        {"type": "object", "maxProperties": 1, **with_options},
    ]
    kinds = {
        "format_version": "integer",
        "version": ["string", "number"],
        "remove": ["array", "string"],
        "extends": ["string", "array"],
        "versions": "object",
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "taojin recipe",
        "type": "object",
        "properties": {key: {"type": kinds.get(key, "string")} for key in KEYS}
        | {"steps": {"type": ["array", "null"], "items": {"anyOf": step}}},
        "additionalProperties": False,
        "$defs": definitions,
    }


def _about(step: type[Step]) -> str:
    return inspect.cleandoc(step.__doc__ or "")


def _options(step: type[Step]) -> list[tuple[str, ...]]:
    return [
        (
            name,
            "required" if field.is_required() else _shown(field.get_default(call_default_factory=True)),
            field.description or "",
        )
        for name, field in sorted(step.model_fields.items(), key=lambda item: item[0] in ("spare_code", "by_language"))
        if name != "when"
    ]


def _language_defaults(step: type[Step]) -> list[tuple[str, str]]:
    return [(key, _shown(options)) for key, options in getattr(step, "language_defaults", {}).items()]


def _shown(value: Any) -> str:
    return json.dumps(to_jsonable_python(value), ensure_ascii=False).replace('"', "")
