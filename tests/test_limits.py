"""Input past a limit is refused by a process that has too little memory and time to take it in."""

import os
import struct
import subprocess
import sys
import zipfile
import zlib

import av
import numpy as np
import onnx
import onnx.parser
import pytest
from media import BUILT_IN, COMMAND, altered, moving_square, write_folder, write_video

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

# The cap is on top of what the libraries map, which depends on the number of cores.
CAPPED = """
import resource, sys
import onnx, PIL.Image, handflow
model = handflow.load()
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 200 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
for path in sys.argv[1:]:
    try:
        handflow.load(path) if path.endswith(".handflow") else model.classify(path)
        print("accepted")
    except handflow.HandflowError as error:
        print(error)
"""


def check_capped(expected):
    done = subprocess.run([sys.executable, "-c", CAPPED, *expected], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    for (path, wanted), answer in zip(expected.items(), done.stdout.splitlines(), strict=True):
        assert wanted in answer, path.name


def black_png(side):
    """One bit a pixel, so that it is small on disk."""

    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header, rows = struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0), zlib.compress(bytes((side // 8 + 1) * side), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def png_video(path, stated_side, pictures):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("png", 10)
        stream.codec_context.width, stream.codec_context.height, stream.codec_context.pix_fmt = (
            stated_side,
            stated_side,
            "monob",
        )
        for index, picture in enumerate(pictures):
            packet = av.Packet(picture)
            packet.stream, packet.pts, packet.dts, packet.time_base = stream, index, index, 1 / stream.average_rate
            container.mux(packet)
    return path


def test_huge_frames_and_long_clips_are_refused(tmp_path, swipe_clip):
    small, huge = black_png(64), black_png(16_000)
    photos = {side: write_folder(tmp_path / f"photos-{side}", moving_square(2)) for side in (10_000, 16_000)}
    for side, folder in photos.items():
        (folder / "frame1.PNG").write_bytes(black_png(side))
    hours = [(image, 3600 * index) for index, (image, _) in enumerate(moving_square(3))]
    check_capped(
        {
            swipe_clip: "accepted",
            **dict.fromkeys(photos.values(), "limit of 67 million pixels"),
            png_video(tmp_path / "huge.mov", 16_000, [huge] * 2): "limit of 67 million pixels",
            png_video(tmp_path / "swells.mov", 64, [small] * 9 + [huge]): "limit of 67 million pixels",
            write_video(tmp_path / "long.mp4", hours): "limit of 60 minutes",
            write_video(tmp_path / "unstated.webm", hours, "libvpx", options={"live": "1"}): "limit of 60 minutes",
        }
    )


def graph(body):
    text = f'<ir_version: 9, opset_import: ["" : 18, "other" : 1]> g (float[1] x) => (float[1] y) {{ {body} }}'
    return onnx.parser.parse_model(text).SerializeToString()


def filled(name, *shape):
    sides = ",".join(map(str, shape))
    return f"{name}_s = Constant <value = int64[{len(shape)}] {{{sides}}}> () {name} = ConstantOfShape ({name}_s) "


GRAPHS = {
    "endless": (
        "y = Loop (x, x, x) <body = b (int64 i, bool c, float[1] v) => (bool c, float[1] v) {}>",
        "operator 'Loop'",
    ),
    "custom": ("y = other.Add (x, x)", "operator 'Add'"),
    "filled": (filled("y", 2**31), "limit of memory"),
    "doubled": (
        filled("a0", 1) + " ".join(f"a{n + 1} = Concat <axis = 0> (a{n}, a{n})" for n in range(40)),
        "limit of memory",
    ),
    "broadcast": (filled("a", 2**16, 1) + filled("b", 1, 2**16) + "y = Add (a, b)", "limit of memory"),
    "slow": (filled("a", 1, 1, 2048, 2048) + filled("k", 1, 1, 1024, 1024) + "y = Conv (a, k)", "limit of time"),
    "hidden size": ("s = Cast <to = 7> (x) y = Expand (x, s)", "not a fixed amount"),
    "hidden repeats": ("s = Cast <to = 7> (x) y = Tile (x, s)", "not a fixed amount"),
    "ranks": (
        "a0 = Constant <value = int64[1,1] {0}> () " + " ".join(f"a{n + 1} = Gather (a{n}, a{n})" for n in range(40)),
        "not a fixed amount",
    ),
    "text": ("y = Cast <to = 8> (x)", "not a fixed amount"),
    "nodes": (" ".join(f"a{n} = Relu (x)" for n in range(20_001)), "limit of 20,000 nodes"),
}


def swelling(path, stated_size, packing=zipfile.ZIP_DEFLATED):
    """Its graph is 256 MiB of zeros."""
    with zipfile.ZipFile(BUILT_IN) as source, zipfile.ZipFile(path, "w", packing, compresslevel=1) as archive:
        archive.writestr("manifest.json", source.read("manifest.json"))
        with archive.open("step.onnx", "w") as member:
            for _ in range(256):
                member.write(bytes(2**20))
        archive.getinfo("step.onnx").file_size = stated_size
    return path


def test_a_model_built_to_hang_or_fill_the_memory_is_refused(tmp_path):
    check_capped(
        {
            altered(tmp_path / "good.handflow"): "accepted",
            swelling(tmp_path / "huge.handflow", 2**31): "limit of 2 GiB",
            swelling(tmp_path / "swells.handflow", 2**28): "limit of 10 times its size",
            swelling(tmp_path / "lies.handflow", 1000): "is damaged",
            **{altered(tmp_path / f"{name}.handflow", graph(body)): cause for name, (body, cause) in GRAPHS.items()},
        }
    )


def peak_megabytes(*arguments):
    """A child's own count would start from this process's peak."""
    measure = "import resource as r, subprocess as s, sys; s.check_output(sys.argv[1:]); print(r.getrusage(-1)[2])"
    return int(subprocess.check_output([sys.executable, "-c", measure, *COMMAND, *map(os.fspath, arguments)])) / 1024


def test_a_video_ten_times_as_long_takes_no_more_memory(tmp_path, swipe_frames):
    recording = write_video(tmp_path / "one.ts", swipe_frames).read_bytes()
    peaks = []
    for times in (2, 20):
        (tmp_path / "joined.ts").write_bytes(recording * times)
        peaks.append(peak_megabytes("watch", tmp_path / "joined.ts"))
    assert np.diff(peaks) < 5
