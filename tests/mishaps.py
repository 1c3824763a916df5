"""Kills a job at each of its file operations in turn, or stops its writes at some size, and then runs it again.

Run as `python mishaps.py JOB FOLDER STRIDE`. Each trial is a fork, so the imports are paid for once.
"""

import json
import os
import resource
import shutil
import signal
import sys
import traceback
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from media import moving_square, write_video

import handflow
import handflow.training
from handflow import files
from handflow.datasets.cache import Cache
from handflow.runtime.model_file import read_model_file
from handflow.studio import bindings
from handflow.studio.project import Project, SceneSequence
from handflow.terms import Architecture, View
from handflow.training.config import TrainConfig
from handflow.video.sources import read_frames
from handflow.workflows import exporting
from handflow.workflows.training import train

DONE, REFUSED, CRASHED = 0, 3, 4


class Exporting:
    def __init__(self, work):
        self.out = work / "out"
        models = map(read_model_file, ("digits", "commands"))
        self.contents = {file.path: exporting.contents_of(file, View.FACING, False) for file in models}
        exporting.contents_of = lambda file, *_: self.contents[file.path]  # It takes a second, and writes nothing.
        exporting.export("digits", self.out, False, None, View.FACING)

    def run(self):
        exporting.export("commands", self.out, False, None, View.FACING)

    def check(self, finished, killed):
        old, new = self.contents.values()
        present = {path.name: path.read_bytes() for path in self.out.glob("[!.]*")}
        (contents,) = (each for each in (old, new) if each["model.json"] == present["model.json"])
        assert contents is (new if finished else old) or killed
        assert present.items() <= contents.items() if killed else present == contents


class Caching:
    def __init__(self, work):
        self.work = work
        self.fetch(1)

    def fetch(self, number):
        assert (Cache().fetch(f"aa{number}", lambda: {"x": np.full(9000, number)})["x"] == number).all()

    def run(self):
        for number in (1, 2, 3):
            self.fetch(number)

    def check(self, finished, killed):
        kept = [np.load(path)["x"].mean() for path in self.work.rglob("[!.]*.npz")]
        assert {1} <= set(kept) <= {1, 2, 3}


class Recording:
    """What the studio does to its project."""

    def __init__(self, work):
        self.project, self.clip = Project(work / "project"), write_video(work / "clip.mp4", moving_square(8))
        self.first = self.project.add_file("old", self.clip, False)
        self.precious = self.project.path_of(self.first).read_bytes()
        self.project.actions.write_text('[old]\nkey = "a"\n')

    def run(self):
        project = self.project
        project.add_file("new", self.clip, True)
        project.add_sketch("new", [(0, 0), (1, 1)])
        for key in "bc":  # A second run must have something to change, or it would write nothing.
            bindings.save_binding(project.actions, bindings.BindingForm(gesture="new", key=key))
        if (project.folder / "old" / self.first.name).exists():
            project.restore(project.remove(project.relabel(self.first, "other")))

    def check(self, finished, killed):
        assert [path.read_bytes() for path in self.project.folder.rglob(self.first.name)] == [self.precious]
        assert bindings.read_forms(self.project.actions)["bindings"]["old"]["key"] == "a"
        for name in self.project.takes().get("new", ()):
            path = self.project.path_of(SceneSequence("new", name))
            assert path.read_text().endswith("</svg>\n") if name.endswith("svg") else len(list(read_frames(path))) == 8


class Training:
    """Two rounds, with a best checkpoint as well as a latest."""

    def __init__(self, work):
        self.data, self.out = work / "data", work / "out" / "m.handflow"
        for split, shade in (("train", 230), ("val", 180)):
            for label, way in (("left", 1), ("right", -1)):
                (self.data / split / label).mkdir(parents=True)
                frames = [(image[:, ::way], seconds) for image, seconds in moving_square(6, shade=shade)]
                write_video(self.data / split / label / "a.mp4", frames)
        self.run()
        self.unbroken = read_model_file(self.out).weights()
        self.out.write_text("precious")
        shutil.rmtree(work / "cache")

    def run(self, progress=lambda *_: None):
        changes = {
            "epochs": "2",
            "most_clips": "0",
            "keep": "best",
            "batch": "2",
            "pixels": "16",
            "mixed_precision": "no",
        }
        train(self.data, self.out, TrainConfig(Architecture.OFMT_CNN, settings=changes), progress)

    def check(self, finished, killed):
        if finished or self.out.read_bytes() != b"precious":
            assert read_model_file(self.out).weights() == self.unbroken


def start(work, mishap=lambda: None):
    if process := os.fork():
        return process
    code = CRASHED
    try:
        files._sweep.cache_clear()  # As in a new process.
        mishap()
        work()
        code = DONE
    except handflow.HandflowError as error:
        print(error, file=sys.stderr)
        code = REFUSED if "cannot be written: File too large" in str(error) and "draft" not in str(error) else CRASHED
    except SystemExit as error:
        code = error.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def outcome(process):
    return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])


def kill_at(operation, folder):
    operations = count()

    def watch(event, arguments):
        changes = event in ("os.rename", "os.remove") or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if changes and str(arguments[0]).startswith(str(folder)) and next(operations) == operation:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


def fill_at(size, killing):
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killing else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def main(name, folder, stride):
    work, before, stride = Path(folder, "work"), Path(folder, "before"), int(stride)
    work.mkdir()
    os.environ.update(HANDFLOW_CACHE=str(work / "cache"), LOKY_MAX_CPU_COUNT="1")
    job = {each.__name__: each for each in (Exporting, Caching, Recording, Training)}[name](work)
    shutil.copytree(work, before)

    def reset():
        shutil.rmtree(work)
        shutil.copytree(before, work)

    def survives(mishap, run=job.run):
        reset()
        code = outcome(start(run, mishap))
        assert code != CRASHED
        job.check(code == DONE, code < 0)
        left = list(work.rglob(".handflow-draft*"))
        assert code < 0 or not left
        if code != DONE:
            assert outcome(start(job.run)) == DONE
            job.check(True, False)
        # An empty lock may stay until its folder is next written to, which in the cache need not happen.
        assert [
            path for path in work.rglob(".handflow-draft*") if "cache" not in path.parts or path.stat().st_size
        ] == []
        return code

    kills = next(n for n in count() if survives(partial(kill_at, n * stride, work)) == DONE)
    sizes = (0, 300, 1500, 20_000)[:: 1 if stride == 1 else 3]
    ends = [survives(partial(fill_at, size, killing)) for size in sizes for killing in (False, True)]
    reset()
    if name != "Recording":  # A project has one studio.
        assert [outcome(each) for each in [start(job.run), start(job.run)]] == [DONE, DONE]
        job.check(True, False)
    if name == "Training":
        stop = partial(job.run, lambda stage, *_: stage == "Training" and os.kill(os.getpid(), signal.SIGTERM))
        assert survives(lambda: None, stop) == 128 + signal.SIGTERM
        assert survives(lambda: os.environ.update(SLURM_NTASKS="4", SLURM_JOB_NAME="mine")) == DONE
    print(json.dumps({"kills": kills, "refusals": ends.count(REFUSED), "cut": ends.count(-signal.SIGXFSZ)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
