"""Starting, loading, and recognising in files."""

from functools import partial

import onnxruntime

import handflow
from handflow.runtime.model_file import read_model_file
from handflow.terms import TemplateKind
from speed import baselines
from speed.clock import command, compared, program

PYTHON, COMMAND = "Python", "Command"


def start(inputs):
    yield compared(COMMAND, "`--help`", command("--help"), "Importing Typer and Rich", program("import typer, rich"), 3)
    yield compared(PYTHON, "Import and `load`", program("import handflow; handflow.load()"), *baselines.imports())


def load(inputs):
    def sessions(graphs):
        return [onnxruntime.InferenceSession(graph) for graph in graphs.values()]

    for model in inputs.sizes("commands", "appearance"):
        path = inputs.appearance_model if model == "appearance" else model
        baseline = "Opening its graphs in ONNX Runtime", partial(sessions, read_model_file(path).graphs)
        yield compared(PYTHON, f"The {model} model", partial(handflow.load, path), *baseline)


def classify(inputs):
    model = handflow.load()
    for size in inputs.sizes("240p", "720p", "4K"):
        clip, subject = inputs.video(size), f"1 clip at {size}"
        yield compared(PYTHON, subject, partial(model.classify, clip), *baselines.decoding(clip))
        yield compared(COMMAND, subject, command("classify", clip), *baselines.imports_and_decoding(clip), 1.5)
    if not inputs.quick:
        clips = inputs.dataset(1000)[1]
        work = command("classify", *clips)
        yield compared(COMMAND, f"{len(clips)} clips at 240p", work, *baselines.imports_and_decoding(*clips))


def watch(inputs):
    model = handflow.load()
    for size, seconds in inputs.sizes(("240p", 1), ("240p", 60), ("720p", 30), ("1080p", 12), ("4K", 3)):
        video, target = inputs.video(size, seconds), 1.3 if size == "720p" else None
        work = partial(lambda video: list(model.watch(video)), video)
        yield compared(PYTHON, f"{seconds} s at {size}", work, *baselines.decoding(video), target)
        if target:  # PyAV's default is nearly one thread, and handflow decodes on more.
            yield compared(PYTHON, f"{seconds} s at {size}", work, *baselines.decoding(video, frame_threads=True))
    for size, seconds in inputs.sizes(("240p", 1), ("720p", 120), ("4K", 6), ("240p", 3600)):
        video, target = inputs.video(size, seconds), 1.3 if size == "720p" else None
        work = command("watch", video)
        yield compared(COMMAND, f"{seconds} s at {size}", work, *baselines.decoding_program(video), target)


def draw(inputs):
    out = inputs.folder() / "drawn.mp4"
    for size, seconds in inputs.sizes(("240p", 1), ("720p", 12), ("4K", 1)):
        video = inputs.video(size, seconds)
        work = command("watch", video, "--draw", out)
        yield compared(COMMAND, f"{seconds} s at {size}", work, *baselines.imports_and_encoding(video))
    if not inputs.quick:
        yield compared(COMMAND, "`demo`", command("demo", "--out", out), *baselines.imports_and_encoding(out))


def template(inputs):
    out = inputs.folder() / "template.png"
    for kind, size, seconds in inputs.sizes(*((kind, "240p", 3) for kind in TemplateKind), ("ofmt", "4K", 1)):
        video = inputs.video(size, seconds)
        work = command("template", video, "--kind", kind, "--out", out)
        yield compared(COMMAND, f"`{kind}`, {seconds} s at {size}", work, *baselines.imports_and_decoding(video))
