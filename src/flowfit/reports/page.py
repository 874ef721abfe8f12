"""A report as one HTML file that needs no other, and in which all text stays text."""

import base64
import hashlib
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from numbers import Integral, Real

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from flowfit.runtime.versions import versions


@dataclass(frozen=True)
class Picture:
    """The bytes of a PNG or of an animated GIF."""

    content: bytes
    caption: str = ""

    @property
    def uri(self) -> str:
        """The picture itself, in the place of an address."""
        kind = "gif" if self.content.startswith(b"GIF") else "png"
        return f"data:image/{kind};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Table:
    """Rows of text and numbers. Numbers are shown to four digits."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""


@dataclass(frozen=True)
class Advice:
    """Something for the reader to act on."""

    text: str


@dataclass(frozen=True)
class Widget:
    """HTML in which all text is already escaped, and the script that brings it to life."""

    markup: str
    script: str
    caption: str = ""


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it. A string is a paragraph."""

    title: str
    blocks: Sequence[str | Picture | Table | Advice | Widget]


@dataclass(frozen=True)
class Provenance:
    """The inputs and settings that made a result."""

    inputs: Mapping[str, object] = field(default_factory=dict)
    settings: Mapping[str, object] = field(default_factory=dict)


def render_page(
    title: str,
    answer: str,
    sections: Sequence[Section],
    provenance: Provenance,
    highlights: Mapping[str, object] | None = None,
    caution: bool = False,
) -> str:
    """Return a page that opens with `answer` and ends with what made it.

    `highlights` are a few figures to stand under the answer. `caution` marks an answer that is
    no result, or a doubtful one.
    """
    environment = Environment(
        loader=PackageLoader("flowfit.reports", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_copyable,
    )
    environment.filters |= {
        "cell": _cell,
        "setting": _setting,
        "digest": _digest,
        "unbroken": _unbroken,
    }
    blocks = [block for section in sections for block in section.blocks]
    return environment.get_template("page.html").render(
        title=title,
        answer=answer,
        sections=[section for section in sections if section.blocks],
        scripts=sorted({block.script for block in blocks if isinstance(block, Widget)}),
        provenance=provenance,
        highlights=highlights or {},
        caution=caution,
        versions=versions() | {"Python": platform.python_version()},
        made=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
    )


def _copyable(value: object) -> object:
    """Return text whose numbers parse when copied: no program reads the minus in 1e−06."""
    return re.sub(r"−(?=\.?\d)", "-", value) if type(value) is str else value


def _unbroken(text: str) -> Markup:
    """Return escaped text in which no line can end at the minus of 1e-06."""
    escaped = str(escape(_copyable(text)))
    return Markup(re.sub(r"[\d.]+e-\d+", r'<span class="number">\g<0></span>', escaped))


def _digest(script: str) -> str:
    """Return the digest by which the page's policy allows `script`, and no other."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _cell(value: object) -> str:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return f"{int(value):,}"
    if isinstance(value, Real) and not isinstance(value, bool):
        return "–" if value != value else f"{float(value):.4g}"
    return "–" if value is None else str(value)


def _setting(value: object) -> str:
    """Return a setting as `--params` takes it, unrounded."""
    if isinstance(value, tuple | list):
        return " ".join(map(_setting, value))
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value).lower() if isinstance(value, bool) else str(value)
