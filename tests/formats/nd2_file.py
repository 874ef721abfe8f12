"""A writer of the least that makes an ND2 file of version 3."""

import struct

import numpy as np

MAGIC = 0x0ABECEDA
FRAME_NAME_BYTES = 4072
MAP_END = b"ND2 CHUNK MAP SIGNATURE 0000001!"


def record(name, value):
    label = (name + "\0").encode("utf-16-le")
    if isinstance(value, dict):
        body = b"".join(record(*item) for item in value.items())
        kind = 11
        data = (
            struct.pack("<IQ", len(value), 14 + len(label) + len(body))
            + body
            + bytes(8 * len(value))
        )
    elif isinstance(value, str):
        kind, data = 8, (value + "\0").encode("utf-16-le")
    else:
        kind, form = {bool: (1, "<?"), int: (3, "<I"), float: (6, "<d")}[type(value)]
        data = struct.pack(form, value)
    return bytes([kind, len(label) // 2]) + label + data


def chunk(name, data):
    return struct.pack("<IIQ", MAGIC, len(name), len(data)) + name + data


def write_nd2(path, pixels, times_ms, micrometres=None):
    """`pixels` are uint16 on (time, height, rows, columns, channel)."""
    count, heights, rows, columns, channels = pixels.shape
    attributes = {
        "uiWidth": columns,
        "uiHeight": rows,
        "uiWidthBytes": 2 * columns * channels,
        "uiComp": channels,
        "uiBpcInMemory": 16,
        "uiBpcSignificant": 12,
        "uiSequenceCount": count * heights,
    }
    planes = {
        f"a{i}": {
            "sDescription": f"laser{i + 1}",
            "uiCompCount": 1,
            "pFluorescentProbe": {"m_sName": "dye"},
        }
        for i in range(channels)
    }
    picture = {
        "bCalibrated": micrometres is not None,
        "dCalibration": micrometres or 0.0,
        "sPicturePlanes": {"uiCount": channels, "sPlaneNew": planes},
    }
    loop = {
        "eType": 1,
        "uLoopPars": {"uiCount": count, "dStart": 0.0, "dPeriod": 1.0, "dDuration": 0.0},
    }
    if heights > 1:
        loop["ppNextLevelEx"] = {"": {"eType": 4, "uLoopPars": {"uiCount": heights, "dZStep": 1.0}}}
    chunks = {
        b"ImageAttributesLV!": record("SLxImageAttributes", attributes),
        b"ImageMetadataSeqLV|0!": record("SLxPictureMetadata", picture),
        b"ImageMetadataLV!": record("SLxExperiment", loop),
        b"CustomData|AcqTimesCache!": np.repeat(times_ms, heights).astype("<f8").tobytes(),
    }
    for index, frame in enumerate(pixels.reshape(count * heights, -1)):
        chunks[f"ImageDataSeq|{index}!".encode()] = bytes(8) + frame.astype("<u2").tobytes()
    content, entries = chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")), b""
    for name, data in chunks.items():
        entries += name + struct.pack("<QQ", len(content), len(data))
        content += chunk(name.ljust(FRAME_NAME_BYTES, b"\0"), data)
    entries += MAP_END + struct.pack("<Q", len(content))
    path.write_bytes(content + chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", entries))
    return path
