"""A bare `kedro run` at the smallest size: its files, its pages in a browser, and what follows."""

import pytest
import xarray as xr

PAGES = ["piv", "viscosity", "fluidgan"]


@pytest.fixture(scope="module")
def demo(run_in, tmp_path_factory):
    return run_in(tmp_path_factory.mktemp("demo"))


def test_it_writes_each_promised_file_and_ends_with_the_reports(demo):
    promised = ["03_primary/demo/velocity.nc", "07_model_output/demo/flow.nc"]
    promised += [f"08_reporting/demo/{name}.json" for name in ("viscosity", "fluidgan")]
    assert [name for name in promised if not (demo.data / name).is_file()] == []
    assert list(demo.data.glob("06_models/demo/*.safetensors"))
    lines = demo.output.replace("\\", "/").splitlines()
    assert set(lines[-3:]) == {f"Report: data/08_reporting/demo/{name}.html" for name in PAGES}


@pytest.mark.parametrize("name", PAGES)
def test_a_page_opens_with_no_error_and_no_request(demo, browser, name):
    address = (demo.data / "08_reporting" / "demo" / f"{name}.html").as_uri()
    page, requests, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.goto(address)
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [address]
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert widths
    assert all(widths)
    assert page.locator("p").first.get_attribute("class") == "answer"
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")


# Before the tests that run the demo's study again.
def test_a_dask_cluster_gives_the_results_of_one_process(demo, flowfit, dask_cluster):
    no_pages = "--to-outputs=flow,fluidgan_summary"
    remote = flowfit(f"--params=executor={dask_cluster.address}", no_pages).data
    for name in ("03_primary/demo/velocity.nc", "07_model_output/demo/flow.nc"):
        xr.testing.assert_allclose(*(xr.load_dataset(data / name) for data in (remote, demo.data)))
    summary = "08_reporting/demo/fluidgan.json"
    assert (remote / summary).read_text() == (demo.data / summary).read_text()


def test_a_changed_fit_does_not_redo_the_piv(demo, run_in, monkeypatch):
    def forbidden(*arguments, **options):
        raise AssertionError("Images were correlated again.")

    project = demo.data.parent
    before = xr.load_dataset(demo.data / "03_primary/demo/velocity.nc")
    monkeypatch.setattr("flowfit.piv.kernels.correlate.fft_correlate_images", forbidden)
    run_in(project, "--pipeline=piv_viscosity", "--params=pinn.steps=30", "--to-outputs=velocity")
    xr.testing.assert_identical(xr.load_dataset(demo.data / "03_primary/demo/velocity.nc"), before)
    with pytest.raises(AssertionError, match="again"):
        run_in(project, "--pipeline=piv", "--params=study=changed,piv.passes=64 32")


def test_later_pipelines_keep_the_results_that_they_read(demo, run_in):
    velocity, (model,) = (
        demo.data / "03_primary/demo/velocity.nc",
        demo.data.glob("06_*/demo/surr*"),
    )
    before = velocity.read_bytes(), model.read_bytes()
    project, no_page = demo.data.parent, "--to-outputs=viscosity"
    run_in(project, "--pipeline=viscosity", f"--params=source={velocity}", no_page)
    run_in(project, "--pipeline=fluidgan_predict")
    assert (velocity.read_bytes(), model.read_bytes()) == before
    assert (demo.data / "08_reporting/demo/viscosity.json").is_file()
    assert (demo.data / "07_model_output/demo/prediction.nc").is_file()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--pipeline="),
        (["--pipeline=fluidgan_predict"], "model"),
        (["--pipeline=viscosity_studies"], "source"),
    ],
)
def test_a_source_that_cannot_be_used_is_not_passed_over(flowfit, tmp_path, arguments, words):
    (tmp_path / "a.csv").write_text("x\n1\n")
    outcome = flowfit(*arguments, f"--params=source={tmp_path / 'a.csv'}", check=False)
    assert outcome.exit_code == 1
    assert words in outcome.output
