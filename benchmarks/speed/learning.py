"""The commands that make, check and use datasets and models."""

import shutil

from speed import baselines
from speed.clock import command, compared
from speed.running import COMMAND


def inspect(inputs):
    yield compared(COMMAND, "A model", command("inspect", "commands"), *baselines.imports())
    for count in inputs.sizes(3, 1000):
        data, clips = inputs.dataset(count)
        yield compared(COMMAND, f"{count} clips", command("inspect", data), *baselines.imports_and_decoding(*clips))


def simulate(inputs):
    out = inputs.folder()

    def render(count):
        shutil.rmtree(out)
        command("simulate", "--out", out, "--count", count)()

    def encode():
        baselines.imports_and_encoding(*out.glob("*/*.mp4"))[1]()

    for count in inputs.sizes(1, 3):
        subject, baseline = f"{count} of each gesture", baselines.imports_and_encoding()[0]
        yield compared(COMMAND, subject, lambda count=count: render(count), baseline, encode)


def train(inputs):
    for count in inputs.sizes(3, 300):
        data, clips = inputs.dataset(count)
        work = command("train", data, "--out", inputs.folder() / "model.handflow", "--no-appearance")
        yield compared(COMMAND, f"{count} clips of 3 gestures", work, *baselines.training_imports(*clips))


def evaluate(inputs):
    report = inputs.folder() / "report.html"
    for count in inputs.sizes(3, 1000):
        data, clips = inputs.dataset(count)
        work = command("eval", data, "--report", report)
        yield compared(COMMAND, f"{count} clips, with a report", work, *baselines.imports_and_decoding(*clips))


def export(inputs):
    def exporting(*arguments):
        return lambda: command("export", *arguments, "--out", inputs.folder())()

    yield compared(COMMAND, "The commands model", exporting("commands"), *baselines.imports())
    if not inputs.quick:
        work = exporting(inputs.appearance_model, "--int8", "--calibrate", inputs.dataset(3)[0])
        yield compared(COMMAND, "The appearance model, as int8", work, *baselines.training_imports())
