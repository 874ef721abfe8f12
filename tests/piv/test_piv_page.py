"""`piv.html` over time, in a browser."""

import io

import numpy as np
import pytest
import xarray as xr
from PIL import Image

from flowfit.fields.velocity import Flag
from flowfit.reports.page import Provenance, Section, render_page
from flowfit.reports.piv.page import piv_page, summarise
from flowfit.reports.player import Map, player


def recording(count, bad=None):
    """A flow that doubles its speed. The field `bad` has lost its upper half."""
    noise = np.random.default_rng(0).normal(0, 0.01, (count, 40, 60)).astype("f4")
    u = np.linspace(2, 4, count, dtype="f4")[:, None, None] + noise
    flag = np.zeros(u.shape, np.uint8)
    if bad is not None:
        u[bad, 20:], flag[bad, 20:] = np.nan, Flag.WEAK_PEAK
    speed, axes = {"units": "px/frame"}, ("t", "y", "x")
    fields = {"u": u, "v": 0 * u, "uncertainty": 0 * u + 0.01}
    return xr.Dataset(
        {name: (axes, values, speed) for name, values in fields.items()} | {"flag": (axes, flag)},
        {
            axis: (axis, np.arange(size, dtype=float), {"units": unit})
            for axis, size, unit in zip(axes, u.shape, ("frame", "px", "px"), strict=True)
        },
        {"window": 2, "pixel": 1, "pair_time": 1, "pairs": count, "ensemble": 0}
        | {"notes": "", "advice": ""},
    )


def html_of(velocity):
    return piv_page(velocity, summarise(velocity), {}, Provenance())


@pytest.fixture
def opened(browser, tmp_path):
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)

    def show(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield show
    assert faults == []


def colours(page):
    """Return those of the upper and of the lower half of the first map."""
    image = Image.open(io.BytesIO(page.locator(".frame").first.screenshot())).convert("RGB")
    return [image.getpixel((image.width // 2, image.height * k // 4)) for k in (1, 3)]


def test_a_bad_field_among_3000_is_found_and_stepped_to(opened):
    html = html_of(recording(3000, bad=1234))
    assert len(html) < 1.5e6
    assert "The flow is not steady: it is 57% faster" in html
    page = opened(html)
    slow = colours(page)[0]
    page.locator(".player input").press("End")
    assert page.locator(".player output").inner_text() == "t = 2999 frame"
    assert sum(colours(page)[0]) > sum(slow) + 200  # Viridis brightens.

    curve = page.locator(".player svg").nth(1)
    curve.click(position={"x": curve.bounding_box()["width"] * 1234 / 2999, "y": 10})
    assert page.locator(".player output").inner_text() == "t = 1234 frame"
    assert page.locator(".curve b span").nth(1).inner_text() == "50 %"
    upper, lower = colours(page)
    assert upper == (217, 217, 217) != lower

    page.get_by_role("button", name="Play").click()
    page.locator(".player output", has_not_text="1234").wait_for()


def test_a_players_text_stays_text(opened):
    text = "<script>alert(1)</script>'\""
    u = recording(2)["u"].assign_attrs(units=text)
    block = player([Map(text, u)], {text: u.mean(["x", "y"]).assign_attrs(units=text)})
    page = opened(render_page("", "", [Section("", [block])], Provenance()))
    assert page.locator(".map b").inner_text() == f"{text} [{text}]"
    assert page.locator(".curve b span").inner_text().endswith(text)


def test_one_rejected_vector_is_not_rounded_away():
    velocity = recording(10)
    assert "100.0% of them valid" in summarise(velocity).sentence
    velocity["flag"][0, 0, 0] = Flag.OUTLIER
    assert "99.996% of them valid" in summarise(velocity).sentence
    assert "<td>0.004%</td>" in html_of(velocity)
