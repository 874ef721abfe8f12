"""Where configuration comes from: base, then the `--env`, then local."""

from pathlib import Path

from flowfit.fields.errors import FlowfitError, suggestion

_PACKAGE = Path(__file__).parents[2]

SHIPPED_CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
"""The wheel's copy of conf/, or the checkout's own."""


def conf_folders(conf: Path, env: str | None) -> list[Path]:
    """Return the folders to merge, in order, for the project whose conf/ is `conf`.

    A folder that is no checkout gets the shipped settings, with any of its own on top.
    """
    is_checkout = (conf / "base").is_dir() and (conf / "paper").is_dir()
    roots = [conf] if is_checkout else [SHIPPED_CONF, conf]
    known = sorted({folder.name for root in roots for folder in root.glob("*") if folder.is_dir()})
    if env and env not in (*known, "local"):
        raise FlowfitError(f"There is no --env={env}. {suggestion(env, known)}")
    names = dict.fromkeys(["base", env or "base", "local"])
    return [root / name for name in names for root in roots if (root / name).is_dir()]
