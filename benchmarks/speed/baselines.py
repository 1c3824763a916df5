"""The work that any program would have to do, each with its name."""

import av

from speed.clock import program

LIBRARIES = "import av, cv2, numpy, onnxruntime, pydantic, rich, typer"
TRAINING_LIBRARIES = f"{LIBRARIES}, lightning, onnxscript, timm, torch"
_DECODE = """
import sys
for path in sys.argv[1:]:
    with av.open(path) as video:
        for frame in video.decode(video=0):
            pass
"""


def decoding(path, frame_threads=False):
    def decode():
        with av.open(path) as video:
            if frame_threads:
                video.streams.video[0].thread_type = "AUTO"
            for _ in video.decode(video=0):
                pass

    return "Decoding with PyAV" + ", on every core" * frame_threads, decode


def decoding_program(*videos):
    return "A program that decodes with PyAV", program(f"import av{_DECODE}", *videos)


def imports():
    return "Importing its libraries", program(LIBRARIES)


def imports_and_decoding(*videos):
    return "Imports and decoding", program(LIBRARIES + _DECODE, *videos)


def training_imports(*videos):
    return "Imports with PyTorch" + " and decoding" * bool(videos), program(TRAINING_LIBRARIES + _DECODE, *videos)


def imports_and_encoding(*videos):
    """At the size and quality that handflow writes."""
    text = """
import io, sys
for path in sys.argv[1:]:
    with av.open(path) as video, av.open(io.BytesIO(), "w", "mp4") as out:
        stream = out.add_stream("libx264", 30, {"preset": "veryfast", "crf": "21"})
        size = video.streams.video[0].width, video.streams.video[0].height
        encoder = stream.codec_context
        encoder.width, encoder.height = (2 * round(side * min(1, 640 / max(size)) / 2) for side in size)
        for frame in video.decode(video=0):
            frame.pict_type = 0  # The encoder chooses.
            out.mux(stream.encode(frame))
        out.mux(stream.encode(None))
"""
    return "Imports and encoding it again", program(LIBRARIES + text, *videos)
