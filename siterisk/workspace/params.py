"""Reads and edits `params.yaml`, keeping the user's comments and layout."""

from io import StringIO
from typing import Any

from pydantic import BaseModel
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from siterisk.errors import NotFoundError, SiteriskError, quoted, suggest
from siterisk.kinds import model_settings
from siterisk.settings import ModelSettings, Section, validated
from siterisk.workspace import Workspace, check_model_name


class _Params(Section):
    models: dict[str, Any]


def _load(workspace: Workspace, yaml: YAML) -> Any:
    try:
        return yaml.load(workspace.params)
    except YAMLError as error:
        raise SiteriskError(f"params.yaml is not valid YAML. Correct it here:\n{error}") from None


def read_entries(workspace: Workspace) -> dict[str, Any]:
    """Each model's entry as it is written."""
    return validated(_Params, _load(workspace, YAML(typ="safe")), "params.yaml").models


def read_models(workspace: Workspace, name: str | None = None) -> dict[str, ModelSettings]:
    """The checked settings of one model, or of all."""
    entries = read_entries(workspace)
    if name is not None and name not in entries:
        hint = suggest(name, entries) if entries else "Add one with `siterisk add`."
        raise NotFoundError(f"params.yaml has no model {quoted(name)}. {hint}")
    return {
        check_model_name(key): model_settings(entry, f"params.yaml: models.{key}")
        for key, entry in entries.items()
        if name in (None, key)
    }


def write_model(workspace: Workspace, name: str, settings: ModelSettings) -> None:
    """Writes every key, because `dvc exp run -S` can only set a key that is there."""
    yaml = YAML()
    yaml.width = 200
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    document = _load(workspace, yaml)
    document["models"].fa.set_block_style()
    _merge(document["models"].setdefault(name, CommentedMap()), settings)
    text = StringIO()
    yaml.dump(document, text)
    partial = workspace.store("params.partial")
    partial.write_text(text.getvalue(), encoding="utf-8")
    partial.replace(workspace.params)


def _merge(entry: CommentedMap, section: BaseModel, indent: int = 4) -> None:
    values, legend, is_new = section.model_dump(), [], not entry
    for key, field in type(section).model_fields.items():
        if isinstance(inner := getattr(section, key), BaseModel):
            _merge(entry.setdefault(key, CommentedMap()), inner, indent + 2)
        elif isinstance(values[key], list | dict):
            # Emptying a list that has a comment beside it makes ruamel, which DVC also uses,
            # write broken YAML. So lists are described above their section.
            legend.append(f"{key}: {field.description}")
            if entry.get(key) != values[key]:
                entry.ca.items.pop(key, None)
                entry[key] = _on_one_line(values[key])
        elif key not in entry:
            entry[key] = values[key]
            if field.description:
                entry.yaml_add_eol_comment(field.description, key, column=34)
        elif entry[key] != values[key]:
            entry[key] = values[key]
    if legend and is_new:
        entry.yaml_set_start_comment("\n".join(legend), indent)


def _on_one_line(value: list[Any] | dict[str, Any]) -> Any:
    inline = CommentedSeq(value) if isinstance(value, list) else CommentedMap(value)
    inline.fa.set_flow_style()
    return inline
