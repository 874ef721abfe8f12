"""Builds the tables of docs/settings.md from conf/. Run it to bring the page up to date."""

import re
from pathlib import Path

from flowfit.project.config.given import read_parameters
from flowfit.project.config.validation import GROUPS, flatten

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "settings.md"
MARK = "<!-- From here on, `python tests/project/settings_page.py` writes the page from conf/. -->"


def values(env):
    found = {}
    for path in sorted((ROOT / "conf" / env).glob("parameters*.yml")):
        found |= flatten(read_parameters(path))
    return found


def comments():
    """Return the comment on or above each setting's line in conf/base."""
    found = {}
    for path in (ROOT / "conf" / "base").glob("parameters*.yml"):
        above, parents = [], []
        for line in path.read_text("utf-8").splitlines():
            if key := re.match(r"( *)(\w+):(?:.*?\s# (.*))?", line):
                parents = [*parents[: len(key[1]) // 2], key[2]]
                found[".".join(parents)] = " ".join([*above, key[3] or ""]).strip()
            text = line.strip()
            above = [*above, text.lstrip("# ")] if text.startswith("#") else []
    return found


def shown(value):
    if isinstance(value, list):
        return f"`{' '.join(map(str, value))}`" if value else "none"
    if value is None or value == {}:
        return "not given"
    return f"`{value}`"


def page():
    base, meanings = values("base"), comments()
    changes = {env: values(env) for env in ("thorough", "paper")}
    lines = [PAGE.read_text("utf-8").partition(MARK)[0] + MARK]
    for group in (None, *GROUPS):
        names = [name for name in base if _group(name) == group]
        envs = [env for env in changes if any(name in changes[env] for name in names)]
        header = ["Setting", "Default", *(f"`--env={env}`" for env in envs), "Meaning"]
        lines += ["", f"## `{group}.*`" if group else "## Top level", ""]
        lines += [_row(header), "|" + "---|" * len(header)]
        for name in names:
            others = [shown(changes[env][name]) if name in changes[env] else "" for env in envs]
            meaning = re.sub(r"([|*<])", r"\\\1", meanings[name])
            lines.append(_row([f"`{name}`", shown(base[name]), *others, meaning]))
    return "\n".join(lines) + "\n"


def _group(name):
    first = name.partition(".")[0]
    return first if first in GROUPS else None


def _row(cells):
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
