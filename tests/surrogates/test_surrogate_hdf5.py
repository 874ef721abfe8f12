import h5py
import numpy as np
import pytest

from flowfit.fields.errors import FlowfitError
from flowfit.formats.sweeps.hdf5_cases import read_hdf5_cases
from flowfit.formats.sweeps.hdf5_channels import read_inputs
from flowfit.surrogates.fit import fit_surrogate


def write(path, data, channels=None, **options):
    with h5py.File(path, "w") as file:
        stored = file.create_dataset("data", data=data, **options)
        if channels is not None:
            stored.attrs["channels"] = channels
    return path


def videos(walls=(1, 2, 3), times=(0.5, 1, 2, 4)):
    """Channels t and c on 6 × 10 nodes: c spreads from the top wall, at an offset of 1e5."""
    data = np.full((len(walls), len(times), 6, 10, 4), 1e5)
    data[..., 0] = data[..., 2] = np.array(times)[:, None, None]
    data[:, :, -1, :, 1] += np.array(walls)[:, None, None]
    profile = np.exp(np.linspace(-1, 0, 6) / np.array(times)[:, None])
    data[..., 3] += np.multiply.outer(walls, profile)[..., None]
    return data.reshape(-1, 6, 10, 4)


@pytest.mark.parametrize("channels", [["t", "c"], "t c", "t, c", np.array([b"t", b"c"] * 2)])
@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}])
def test_shuffled_and_repeated_samples_are_grouped_into_cases(tmp_path, channels, options):
    data = videos()
    order = np.random.default_rng(0).permutation(np.r_[:12, 3])
    cases = read_hdf5_cases(
        write(tmp_path / "a.h5", data[order], channels, **options), tmp_path / "s"
    )
    assert len(cases) == 3 and cases.layout.fields == ("c",) and cases.layout.shape == (6, 10)
    for case in cases:
        first = 4 * round(case.conditions[0, -1, 0] - 1e5 - 1)
        assert case.times.tolist() == [0.5, 1, 2, 4]
        np.testing.assert_array_equal(case.fields[:, 0], data[first : first + 4, ..., 3])


def test_four_unnamed_channels_are_a_steady_flow(tmp_path):
    data = np.random.default_rng(0).random((3, 5, 5, 8))
    layout = read_hdf5_cases(write(tmp_path / "a.h5", data)).layout
    assert layout.fields == ("u", "v", "p", "T") and layout.steady


def test_a_channel_that_is_given_earns_no_score(tmp_path):
    data = np.random.default_rng(0).random((3, 5, 5, 4))
    data[..., 2] = data[..., 0]
    layout = read_hdf5_cases(write(tmp_path / "a.h5", data, ["k", "T"])).layout
    assert layout.inputs == ("k", "T") and layout.fields == ("T",)
    data[..., 3] = data[..., 1]
    with pytest.raises(FlowfitError, match="already holds its target"):
        read_hdf5_cases(write(tmp_path / "b.h5", data, ["k", "T"]))


def spoiled(index, value):
    data = videos()
    data[index] = value
    return data


@pytest.mark.parametrize(
    ("data", "channels", "message"),
    [
        (videos(), None, "does not name them"),
        (videos(), ["t", "c", "d"], "2 channels"),
        (videos()[..., :3], ["t", "c"], "N, H, W, 2C"),
        (videos()[None], ["t", "c"], "3D"),
        (videos(), ["c", "t"], "one time throughout"),
        (spoiled((5, 2, 2, 3), np.nan), ["t", "c"], "c of sample 5"),
        (videos()[..., 1::2], ["c"], "same inputs but different targets"),
        (spoiled((7, 2, 2, 1), np.inf), ["t", "c"], "c of sample 7"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, data, channels, message):
    with pytest.raises(FlowfitError, match=message):
        read_hdf5_cases(write(tmp_path / "a.h5", data, channels))


def test_a_repeated_case_may_differ_in_a_channel_of_round_off(tmp_path):
    data = np.zeros((3, 4, 4, 4))
    data[:, 0, :, 0] = data[:, 1, :, 2] = [[1], [2], [1]]
    data[..., 3] = np.random.default_rng(0).normal(0, 1e-12, (3, 4, 4))
    assert len(read_hdf5_cases(write(tmp_path / "a.h5", data, ["u", "v"]))) == 2


def test_a_cut_off_file_is_named(tmp_path):
    path = write(tmp_path / "a.h5", videos(), ["t", "c"])
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(FlowfitError, match=r"a\.h5 cannot be read"):
        read_hdf5_cases(path)


def test_encoded_questions_are_answered_within_the_training_inputs(tmp_path, tiny):
    data = videos(np.linspace(1, 3, 8))
    data[:, 2:4, 4:6, 3] = np.nan
    cases = read_hdf5_cases(write(tmp_path / "a.h5", data, ["t", "c"]))
    surrogate = fit_surrogate(cases, tiny).surrogate

    def ask(inputs):
        return surrogate.predict(read_inputs(write(tmp_path / "q.h5", inputs), cases.layout))

    question = videos([1.7])
    question[:, 2:4, 4:6, 3] = np.nan
    np.testing.assert_allclose(ask(question[..., :2])["c"] - 1e5, question[..., 3] - 1e5, atol=0.02)
    with pytest.raises(FlowfitError, match=r"c \(top\) = 100004"):
        ask(videos([4])[..., :2])
    with pytest.raises(FlowfitError, match="without targets"):
        ask(question)
    question[:, -1, 3:7, 1] += 1
    with pytest.raises(FlowfitError, match="no training case does"):
        ask(question[..., :2])
