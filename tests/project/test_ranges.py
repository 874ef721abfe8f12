"""The range check that all settings share."""

from math import inf, nan
from types import SimpleNamespace

import pytest

from flowfit.fields.errors import FlowfitError
from flowfit.fields.ranges import check_ranges


@pytest.mark.parametrize("value", [1, 2000, 1.5, None, (), (1, 2000)])
def test_the_ends_and_a_setting_left_out_pass(value):
    assert check_ranges(SimpleNamespace(steps=value), "fit", steps=(1, 2000)) is None


@pytest.mark.parametrize(
    ("value", "high", "message"),
    [
        (0, 2000, "fit.steps=0 is out of range. Give a value from 1 to 2,000."),
        ((5, 2001), 2000, "fit.steps=5 2001 is out of range. Give values from 1 to 2,000."),
        (nan, 2000, "fit.steps=nan is out of range. Give a value from 1 to 2,000."),
        (inf, inf, "fit.steps=inf is out of range. Give a value of 1 or more."),
    ],
)
def test_the_refusal_names_the_setting_its_value_and_the_range(value, high, message):
    with pytest.raises(FlowfitError) as refusal:
        check_ranges(SimpleNamespace(steps=value), "fit", steps=(1, high))
    assert str(refusal.value) == message
