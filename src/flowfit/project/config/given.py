"""Settings as the user wrote them, in a file or in `--params`: nested, and still text.

Each is read later, as its own type asks. YAML would make 8 of 010, 90 of 1:30 and false of no.
"""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from flowfit.fields.errors import FlowfitError

UNSET = ("", "null", "Null", "NULL", "~")
"""A setting that is spelled as one of these is not given, as in YAML."""

# One setting: a value in quotes, or else all up to a comma before the next `key=`.
_END = r"(?:,\s*(?=[A-Za-z_][\w.-]*\s*=)|\Z)"
_ITEM = re.compile(rf"""([^=,]*=\s*(['"]).*?\2\s*|.+?){_END}""", re.DOTALL)


def split_params(given: Sequence[str]) -> dict[str, str]:
    """Return the `key=value` items of each `--params`. Quotes keep a value whole."""
    settings: dict[str, str] = {}
    for text in filter(None, (text.strip().removesuffix(",") for text in given)):
        for item, _ in _ITEM.findall(text):
            key, equals, value = (part.strip() for part in item.partition("="))
            if not (key and equals):
                raise FlowfitError(f'--params takes "key=value,key=value", but got "{item}".')
            if key in settings:
                raise FlowfitError(f"--params gives {key} twice. Keep one.")
            settings[key] = _value(key, value)
    return settings


def _value(key: str, text: str) -> str:
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    value = text[1:-1] if quoted else text
    # With a shell variable that is not set, `source=$RUN` would measure the built-in data.
    if not value:
        raise FlowfitError(f"--params gives no value for {key}. Give one, or {key}=null for none.")
    # Any other setting refuses such a value by itself.
    if key == "study" and not quoted and re.search(r"[\s;,]\S*=", value):
        raise FlowfitError(
            f"study={value} seems to hold another setting. Put a comma between settings, "
            "or the name in single quotes."
        )
    return value


class _TextLoader(yaml.BaseLoader):
    def construct_scalar(self, node: Any) -> Any:
        return None if node.value in UNSET else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """PyYAML would keep the last of two `pinn:` blocks, and drop the first without a word."""
        for number, (key, _) in enumerate(node.value):
            if any(key.value == earlier.value for earlier, _ in node.value[:number]):
                place = f"{key.start_mark.name}, line {key.start_mark.line + 1},"
                raise FlowfitError(f"{place} gives {key.value} a second time. Keep one.")
        own = super().construct_mapping(node, deep=True)
        anchors = own.pop("<<", [])  # YAML's merge key, which this loader takes for a name.
        anchors = anchors if isinstance(anchors, list) else [anchors]
        if not all(isinstance(anchor, dict) for anchor in anchors):
            raise yaml.MarkedYAMLError(None, None, "<< takes a group's anchor", node.start_mark)
        return dict(ChainMap(own, *anchors))


def read_parameters(path: Path) -> dict[str, Any]:
    """Return the settings in one file."""
    return nested(read_yaml(path, _TextLoader))


def read_yaml(path: Path, loader: Any = yaml.SafeLoader) -> dict[str, Any]:
    """Return the mapping in a file of conf/."""
    advice = (
        "Write lines such as `dt: 5 ms`, with a space after the colon. Indent with spaces, put a "
        "value that holds *, : or a backslash in single quotes, and save the file as UTF-8."
    )
    try:
        with path.open("rb") as file:
            content = yaml.load(file, loader) or {}
    except yaml.YAMLError as error:
        raise FlowfitError(f"Not valid YAML: {error}\n{advice}") from error
    if not isinstance(content, dict):
        raise FlowfitError(f"{path} holds no settings. {advice}")
    return content


def nested(settings: Mapping[Any, Any]) -> dict[str, Any]:
    """Turn keys such as `pinn.steps` into groups."""
    groups: dict[str, Any] = {}
    for key, value in settings.items():
        first, *rest = str(key).split(".")
        for part in reversed(rest):
            value = {part: value}
        groups = merged(groups, {first: value})
    return groups


def merged(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """Return `below` with the values of `above`, group by group."""
    result = dict(below)
    for key, value in above.items():
        if isinstance(result.get(key), dict) and isinstance(value, dict | None):
            # A group whose lines are all commented out is None, and changes nothing.
            result[key] = merged(result[key], value or {})
        else:
            result[key] = value
    return result
