"""Image files give their frames at full depth, in the right pairs, or a message."""

import pickle
import struct
import sys
from fractions import Fraction
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from nd2_file import write_nd2

from flowfit.fields.errors import FlowfitError
from flowfit.formats.images.frames import read_mask
from flowfit.formats.images.recording import open_recording
from flowfit.formats.listing import list_source
from flowfit.formats.settings import FrameChoice

DEEP = np.random.default_rng(0).integers(0, 4096, (6, 32, 48), dtype=np.uint16)
BYTES = (DEEP >> 4).astype(np.uint8)


def opened(source, sequencing=None, dt=None, **choice):
    return open_recording(list_source(source), sequencing, dt, choice=FrameChoice(**choice))


def files(recording):
    return [Path(name) for name, *_ in recording.frames.places]


def save(folder, *names):
    for name, frame in zip(names, BYTES, strict=False):
        PIL.Image.fromarray(frame).save(folder / name)


def colour(frame):
    return np.stack([frame] * 3, axis=-1)


def pillow(convert=lambda frame: frame, mode=None, **options):
    return lambda path, frame: (
        PIL.Image.fromarray(convert(frame)).convert(mode).save(path, **options)
    )


def pgm(path, frame):
    path.write_bytes(b"P5\n# camera\n48 32\n4095\n" + frame.astype(">u2").tobytes())


STILLS = {
    "lzw.tif": (lambda p, f: tifffile.imwrite(p, f, compression="lzw", resolution=(9, 9)), DEEP),
    "big endian.TIFF": (lambda p, f: tifffile.imwrite(p, f, byteorder=">"), DEEP),
    "white is zero.tif": (lambda p, f: tifffile.imwrite(p, ~f, photometric="miniswhite"), BYTES),
    "colour.tif": (lambda p, f: tifffile.imwrite(p, colour(f)), DEEP),
    "planes.tif": (
        lambda p, f: tifffile.imwrite(p, [f] * 3, photometric="rgb", planarconfig="separate"),
        DEEP,
    ),
    "palette.tif": (pillow(mode="P"), BYTES),
    "deep.png": (lambda p, f: PIL.Image.fromarray(f).save(p), DEEP),
    "deep colour.png": (lambda p, f: p.write_bytes(imagecodecs.png_encode(colour(f))), DEEP),
    "alpha.png": (pillow(mode="RGBA"), BYTES),
    "palette.png": (pillow(mode="P"), BYTES),
    "grey.BMP": (pillow(), BYTES),
    "colour.bmp": (pillow(colour), BYTES),
    "grey.jpg": (pillow(quality=100), BYTES),
    "grey.pgm": (pillow(), BYTES),
    "deep.pgm": (pgm, DEEP),
}


@pytest.mark.parametrize("name", STILLS)
def test_each_format_gives_the_frames_and_shows_a_cut(name, tmp_path):
    writer, frames = STILLS[name]
    for index in range(3):
        writer(tmp_path / f"{index + 9} {name}", frames[index])
    recording = opened(tmp_path, "consecutive")
    lossy = 3 if name.endswith("jpg") else 1 if name == "palette.tif" else 1e-3
    np.testing.assert_allclose(pickle.loads(pickle.dumps(recording.frames)), frames[:3], atol=lossy)
    assert list(recording.starts) == [0, 1]
    assert recording.pixel_size is None and recording.dt is None
    last = files(recording)[-1]
    for size in (last.stat().st_size - 300, 20, 0):
        last.write_bytes(last.read_bytes()[:size])
        with pytest.raises(FlowfitError, match=f"{last.name}.*(cut off|empty)"):
            opened(tmp_path, "consecutive")


@pytest.mark.parametrize(
    "options", [{}, {"bigtiff": True}, {"compression": "zlib"}, {"imagej": True, "truncate": True}]
)
def test_multi_page_tiff(options, tmp_path):
    path = tmp_path / "stack.tif"
    tifffile.imwrite(path, DEEP, **options)
    recording = opened(path, "pairs")
    np.testing.assert_array_equal(recording.frames, DEEP)
    np.testing.assert_array_equal(recording.frames[4:], DEEP[4:])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(FlowfitError, match="cut off"):
        opened(path, "consecutive")


def test_a_hyperstack_is_not_a_time_series(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", DEEP.reshape(3, 2, 32, 48), imagej=True, metadata={"axes": "TCYX"}
    )
    with pytest.raises(FlowfitError, match="hyperstack"):
        opened(tmp_path, "consecutive")


@pytest.mark.parametrize(
    "names", ["Img-001 Img-002 Img-003", "shot_-2 shot_-3 shot_-4", "after before"]
)
def test_an_order_that_the_names_leave_open_is_asked_for(names, tmp_path):
    save(tmp_path, *(f"{name}.tif" for name in names.split()))
    with pytest.raises(FlowfitError, match=r"may be the first frame or the last.*frame_order"):
        opened(tmp_path, "consecutive")
    for order, step in (("ascending", 1), ("descending", -1)):
        recording = open_recording(list_source(tmp_path), "consecutive", frame_order=order)
        assert [path.stem for path in files(recording)] == names.split()[::step]


@pytest.mark.parametrize(("shape", "sequencing"), [((2, 32, 48), None), ((64, 48), "stacked")])
def test_double_frames(shape, sequencing, tmp_path):
    for index, pair in enumerate(DEEP.reshape(3, *shape)):
        tifffile.imwrite(tmp_path / f"pair{index}.tif", pair)
    recording = opened(tmp_path, sequencing)
    np.testing.assert_array_equal(recording.frames, DEEP)
    assert list(recording.starts) == [0, 2, 4]


@pytest.mark.parametrize(
    ("names", "sequencing"),
    [
        ("9a 9b 10a 10b", None),
        ("A_1 B_1 A_2 B_2", None),
        ("Run1.T0.LA Run1.T0.LB Run2.T0.LA Run2.T0.LB", None),
        ("frame_a frame_b", None),
        ("cam398 cam399", None),
        ("20250101100059961 20250101100059980 20250101100100001 20250101100100020", "pairs"),
        ("10-00-59.950 10-00-59.975 10-01-00.000 10-01-00.025", "pairs"),
        ("shot_-2 shot_-1 shot_0 shot_1", "pairs"),
        ("shot_-00 shot_-01 shot_-02 shot_-03", "pairs"),
        ("2024-01-05-01 2024-01-05-02 2024-01-05-03 2024-01-05-04", "pairs"),
        ("Img-002 Img-001 Img0000 Img0001", "pairs"),
        ("shot-0 shot-1 shot-2 shot-3", "pairs"),
        ("p1_1 p1_2 p2_1 p2_2", "pairs"),
        ("f1 f2 f11 f12 f21 f22", "pairs"),
        ("f96 f100 f104 f108", "pairs"),
        ("f1_033 f2_067 f3_100 f4_133", "pairs"),
    ],
)
def test_pairs_from_names(names, sequencing, tmp_path):
    names = [f"{name}.png" for name in names.split()]
    save(tmp_path, *names)
    for other in ("Thumbs.db", "._9a.png", "result.mat"):
        (tmp_path / other).touch()
    recording = opened(tmp_path, sequencing)
    assert [path.name for path in files(recording)] == names
    assert recording.sequencing == "pairs" and len(recording.starts) == len(names) // 2


def test_a_sequencing_for_frames_that_show_no_pairs(tmp_path):
    save(tmp_path, "1a.png", "1b.png", "f1.bmp", "f2.bmp", "f3.bmp")
    for files_of, sequencing in (("*.png", "pairs"), ("*.bmp", "consecutive")):
        recording = open_recording(list_source(tmp_path / files_of), unless_paired="consecutive")
        assert recording.sequencing == sequencing


def test_a_mask_beside_the_frames_is_not_a_frame(tmp_path):
    save(tmp_path, "f1.png", "f2.png", "mask.png")
    recording = opened(tmp_path)
    assert len(recording.frames) == 2 and "mask.png" in recording.notes
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.png", (32, 48)), BYTES[2] > 127)
    with pytest.raises(FlowfitError, match="48 × 32 px, but the frames are 9 × 8"):
        read_mask(tmp_path / "mask.png", (8, 9))


def test_a_mask_drawn_only_in_transparency_is_refused(tmp_path):
    pixels = np.zeros((32, 48, 4), np.uint8)
    pixels[:10, :, 3] = 255
    PIL.Image.fromarray(pixels).save(tmp_path / "mask.png")
    with pytest.raises(FlowfitError, match="one colour"):
        read_mask(tmp_path / "mask.png", (32, 48))


@pytest.mark.parametrize(
    ("names", "sequencing", "message"),
    [
        ("f1 f2 f3 f4", None, "sequencing=consecutive"),
        ("f1 f2 f3", "pairs", "3 images.*even number"),
        ("f1", "consecutive", "one image"),
        ("f1 f2", "both", "not one of"),
        ("f1 f2 f4 f5", "consecutive", r"gap between f2\.png and f4\.png"),
        ("f1 f2 f4 f5", "pairs", "gap"),
        ("1a 1b 2a 2b 4a 4b", None, "gap"),
        ("1a 1b 2a", None, r"2a\.png has no B frame"),
        ("cam1_a cam1_b cam2_a cam2_b", None, "4 sets"),
        ("Cam1_1 Cam1_2 Cam2_1 Cam2_2", "pairs", "2 sets"),
        ("t_100059920 t_100059960 t_100100040", "consecutive", "steps by 0.08 there"),
        ("tank1 tank2 jet1 jet2", "pairs", "2 sets"),
        ("r1_1 r1_2 r1_3 r2_1 r2_2 r2_3", "pairs", "one sequence"),
    ],
)
def test_faults_in_a_sequence(names, sequencing, message, tmp_path):
    save(tmp_path, *(f"{name}.png" for name in names.split()))
    with pytest.raises(FlowfitError, match=message):
        opened(tmp_path, sequencing)


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(st.integers(0, 120), st.integers(1, 5), st.integers(0, 4), st.integers(0, 5))
def test_any_numbering_gives_the_order_or_the_gap(tmp_path_factory, first, step, padding, lost):
    folder = tmp_path_factory.mktemp("numbered")
    names = [f"cam2 é_{first + i * step:0{padding}}.bmp" for i in range(6)]
    save(folder, *names)
    (folder / names[lost]).unlink()
    if 0 < lost < 5:
        with pytest.raises(FlowfitError, match=f"gap between {names[lost - 1]}"):
            opened(folder, "consecutive")
    else:
        np.testing.assert_array_equal(
            opened(folder, "consecutive").frames, np.delete(BYTES, lost, 0)
        )


def test_frames_of_two_sizes(tmp_path):
    save(tmp_path, "f1.png")
    PIL.Image.fromarray(BYTES[0, :20]).save(tmp_path / "f2.png")
    with pytest.raises(FlowfitError, match=r"f1\.png is 48 × 32 px and f2\.png is 48 × 20"):
        opened(tmp_path)


@pytest.mark.parametrize("side", [13_000, 90_000])
def test_an_image_past_the_limit_is_refused_from_its_header(side, tmp_path):
    save(tmp_path, "a.bmp")
    content = (tmp_path / "a.bmp").read_bytes()
    (tmp_path / "a.bmp").write_bytes(content[:18] + struct.pack("<ii", side, side) + content[26:])
    with pytest.raises(FlowfitError, match="above the limit"):
        opened(tmp_path, "stacked")


def write_video(path, codec, stamps=range(80), aspect=1, **options):
    av = pytest.importorskip("av")
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=30, options=options)
        stream.cctx.width, stream.cctx.height = 48, 32
        stream.cctx.sample_aspect_ratio = Fraction(aspect)
        stream.cctx.pix_fmt = {"ffv1": "gray", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        for index, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(np.full((32, 48), 3 * index, np.uint8), "gray")
            frame.pts = stamp
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "h264"),
        ("a.AVI", "h264"),
        ("a.avi", "mjpeg"),
        ("a.mkv", "ffv1"),
        ("a.mov", "mpeg4"),
    ],
)
def test_video_frames_in_any_order(name, codec, tmp_path):
    path = write_video(tmp_path / name, codec, **{"qp" if codec == "h264" else "qmax": "2"})
    recording = opened(path, "consecutive")
    assert len(recording.frames) == 80 and recording.dt is None
    for index in (0, 1, 2, 70, 71, 71, 5, 79, 40):
        assert recording.frames[index].mean() == pytest.approx(3 * index, abs=1.4)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 5 // 6])
    with pytest.raises(FlowfitError, match="cut off"):
        opened(path, "consecutive")


def test_a_video_whose_pixels_are_not_square(tmp_path):
    with pytest.raises(FlowfitError, match=r"1\.33 times as wide.*ffmpeg"):
        opened(write_video(tmp_path / "a.mp4", "h264", range(3), "4/3"), "consecutive")


@pytest.mark.parametrize("turns", [-1, 2])
def test_a_phone_s_video_is_turned_as_a_player_shows_it(turns, tmp_path):
    av = pytest.importorskip("av", "18")
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        stream = container.add_stream("png", rate=30, width=48, height=32, pix_fmt="gray")
        stream.set_display_rotation(90 * turns)
        for frame in BYTES:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    frames = opened(tmp_path, "consecutive").frames
    for index in (5, 0, 1):
        np.testing.assert_array_equal(frames[index], np.rot90(BYTES[index], turns))


def test_a_video_with_a_dropped_frame(tmp_path):
    with pytest.raises(FlowfitError, match="gap after frame 3"):
        opened(write_video(tmp_path / "a.mkv", "ffv1", [0, 1, 2, 4, 5, 6]), "consecutive")


def test_nd2_calibrates_and_a_setting_wins(tmp_path):
    pytest.importorskip("nd2")
    times = [100, 105, 113, 115, 120, 125]  # One stamp is late.
    path = write_nd2(tmp_path / "a.nd2", DEEP[:, None, :, :, None], times, 0.1083)
    recording = opened(path, "consecutive")
    np.testing.assert_array_equal(recording.frames, DEEP)
    assert (recording.pixel_size, recording.dt) == pytest.approx((0.1083e-6, 5e-3))
    overruled = opened(path, "consecutive", dt=0.01)
    assert (overruled.dt, overruled.field_interval) == (0.01, None)
    assert "disagrees with the file's 0.005 s" in overruled.notes
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(FlowfitError, match="cut off"):
        opened(path, "consecutive")


def test_nd2_in_bursts_of_two_without_a_scale(tmp_path):
    pytest.importorskip("nd2")
    path = write_nd2(tmp_path / "a.nd2", DEEP[:, None, :, :, None], [0, 1, 50, 51, 100, 101])
    recording = opened(path, "pairs")
    assert (recording.dt, recording.field_interval) == pytest.approx((1e-3, 0.05))
    assert recording.pixel_size is None
    with pytest.raises(FlowfitError, match="gap"):
        opened(path, "consecutive")


def test_nd2_channels_and_heights_must_be_chosen(tmp_path):
    pytest.importorskip("nd2")
    pixels = np.random.default_rng(1).integers(0, 4096, (4, 3, 8, 10, 2))
    path = write_nd2(tmp_path / "a.nd2", pixels, range(4))
    with pytest.raises(FlowfitError, match=r"2 channels \(laser1, laser2\).*nd2\.channel"):
        opened(path, "pairs")
    with pytest.raises(FlowfitError, match=r"3 heights.*nd2\.height"):
        opened(path, "pairs", channel=1)
    frames = opened(path, "pairs", channel="laser2", height=3).frames
    np.testing.assert_array_equal(frames, pixels[:, 2, :, :, 1])


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.nd2", r"flowfit\[nd2\]"), ("a.mp4", r"flowfit\[video\]"), ("B1.im7", "In DaVis")],
)
def test_what_cannot_be_read_says_the_way_out(name, message, tmp_path, monkeypatch):
    for module in ("nd2", "av"):
        monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).write_bytes(b"content")
    with pytest.raises(FlowfitError, match=f"{name}.*{message}"):
        opened(tmp_path, "pairs")
