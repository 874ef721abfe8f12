"""The dataclasses, conf/ and docs/settings.md say the same."""

from pkgutil import resolve_name

import pytest
import settings_page

from flowfit.project.config.loader import ConfigLoader
from flowfit.project.config.validation import GROUPS, SETUP, flatten, validate
from flowfit.settings import CONFIG_LOADER_ARGS


def validated(env, folder):
    given = ConfigLoader(folder, env, **CONFIG_LOADER_ARGS)["parameters"] | {"study": None}
    top = {key: value for key, value in given.items() if key not in GROUPS}
    return validate({"setup": top} | {group: given[group] for group in GROUPS}, ["setup", *GROUPS])


def test_conf_base_holds_every_setting_with_its_default_and_a_comment(tmp_path):
    defaults = {"setup": resolve_name(SETUP)()} | {g: resolve_name(n)() for g, n in GROUPS.items()}
    assert flatten(validated("base", tmp_path)) == flatten(defaults)
    names = {name.removeprefix("setup.") for name in flatten(defaults)}
    assert set(settings_page.values("base")) == names
    assert [name for name in names if not settings_page.comments()[name]] == []


@pytest.mark.parametrize("env", ["test", "thorough", "paper"])
def test_each_environment_is_valid_and_changes_the_effort(env, tmp_path):
    base, changed = validated("base", tmp_path), validated(env, tmp_path)
    assert changed["setup"] == base["setup"]
    assert changed["pinn"] != base["pinn"]
    assert changed["fluidgan"] != base["fluidgan"]


def test_the_page_is_up_to_date():
    advice = "Run: python tests/project/settings_page.py"
    assert settings_page.PAGE.read_text("utf-8") == settings_page.page(), advice
