"""Finding the manual's examples, and running them as nearly as a test can."""

import _thread
import importlib
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import time
import tomllib
from argparse import ArgumentParser
from itertools import pairwise
from pathlib import Path

import pytest
import typer.main
from markdown_it import MarkdownIt
from media import cli

from handflow.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands

# A pattern for a handflow command, and the options that are added to it.
CUT_DOWN = {
    r"^train (?!.*--arch [cmo])": ["--no-appearance"],
    r"^train .*--arch (c3d|ofmt)": ["--set", "epochs=1"],
    r"^simulate ": ["--count", "1"],
    r"^serve ": ["--check"],  # It never ends. test_serve.py runs it.
    r" --actions ": ["--dry-run"],  # Nothing may press a key or reach a host. test_actions.py does those.
}
# These download a backbone, train many models, or serve until stopped. Their own tests run them on small inputs.
ONLY_PARSED = r"^(reproduce|rebuild|studio)\b|^eval .*--(arch|folds)|mobilenet-lstm"


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks_of(page):
    """Each is a language and text. An indented block is shell, unless it lists a folder."""
    for token in tokens_of(page):
        if token.type == "fence" or (token.type == "code_block" and not re.match(r"\S+/\n", token.content)):
            yield token.info or "sh", token.content


def parse(arguments):
    """By the real command line, which raises for an unknown option or a bad value."""
    COMMANDS[arguments[0]].make_context(arguments[0], arguments[1:])


class Camera:
    """In place of cv2.VideoCapture. It plays its frames in real time until `seen_enough`, and then presses Ctrl-C."""

    def __init__(self, frames, seen_enough):
        self._frames, self._seen_enough, self._count, self._pressed = frames, seen_enough, 0, False

    def isOpened(self):  # noqa: N802
        return True

    def read(self):
        time.sleep(1 / 30)
        self._count += 1
        if not self._pressed and self._count > 5 and (self._seen_enough() or self._count > 10 * len(self._frames)):
            self._pressed = True
            _thread.interrupt_main()
        return True, self._frames[self._count % len(self._frames)][0][..., ::-1].copy()

    def set(self, setting, value):
        return True

    def release(self):
        pass


class Reader:
    """Follows one page in the current folder. A file that an example takes for granted is copied from `props`."""

    def __init__(self, page, props, frames, monkeypatch):
        self._page, self._props, self._frames, self._patch = page, props, frames, monkeypatch

    def follow(self, language, text):
        runners = {"sh": self._shell, "console": self._console, "python": self._python, "toml": self._actions}
        assert language in runners, f"no test can run a {language} block"
        runners[language](text)

    def _shell(self, text):
        for line in filter(str.strip, text.splitlines()):
            self._command(line)

    def _console(self, text):
        """After each command comes its output, whose JSON fields must be the real ones."""
        for example in text.split("$ ")[1:]:
            line, _, shown = example.partition("\n")
            output = self._command(line)
            for field in re.findall(r'"\w+":', shown):
                assert field in output, f"{field} is not in {output!r}"

    def _command(self, line):
        # What a usage line marks as optional is given.
        match [re.sub(r"^\[|(\.\.\.)?\]$", "", word) if word[0] != "." else word for word in shlex.split(line, True)]:
            case ["handflow", *arguments]:
                return self._handflow(arguments)
            case ["pip", "install", target]:  # It needs the network. .ci/run installs for real.
                extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
                assert target in (".", *(f".[{extra}]" for extra in extras)), target
            case ["make", target]:  # As for pip.
                subprocess.run(["make", "--dry-run", target], cwd=ROOT, check=True, capture_output=True)
            case ["torchrun", *arguments]:  # It needs GPUs or machines. test_teaching.py runs two processes.
                launch = importlib.import_module("torch.distributed.run").parse_args(arguments)
                assert (launch.module, launch.training_script) == (True, "handflow")
                parse(launch.training_script_args)
            case ["python", script, *arguments] if script.startswith("benchmarks/"):  # It needs footage or minutes.
                self._parse_benchmark(ROOT / script, arguments)
            case _:
                pytest.fail(f"no test can run: {line}")
        return None

    def _handflow(self, arguments):
        line = " ".join(arguments)
        parse(arguments)
        if re.search(ONLY_PARSED, line):
            return None
        arguments = ["clip.mp4" if "://" in word else word for word in arguments]
        for before, word in pairwise(arguments):
            if before not in ("--out", "--draw", "--report"):
                self._provide(word)
        arguments += [word for pattern, words in CUT_DOWN.items() if re.search(pattern, line) for word in words]
        if arguments[0] != "train":
            return self._run(arguments)
        out, kept = arguments[arguments.index("--out") + 1], self._props / re.sub(r"\W", "_", line)
        if not kept.exists():  # Several pages give the same command.
            self._run(arguments)
            shutil.copy(out, kept)
        return shutil.copy(kept, out)

    def _run(self, arguments):
        self._plug_in_camera(lambda: True)
        result = cli(*arguments)
        assert result.exit_code == (130 if arguments[0] == "watch" and "0" in arguments else 0), result.output
        return result.stdout

    def _python(self, text):
        """One without imports is a piece of the source file that its page names. One that prints must get to."""
        assert "://" not in text
        for name in re.findall(r'"([\w.-]+)"', text):
            self._provide(name)
        printed, names = [], {}
        if "import " not in text:
            source = re.search(r"`src/(handflow/[\w/]+)\.py`", self._page.read_text(encoding="utf-8"))[1]
            names = vars(importlib.import_module(source.replace("/", ".")))
        before = []
        self._plug_in_camera(lambda: len(printed) > before[-1], lambda: before.append(len(printed)))
        try:
            exec(compile(text, self._page.name, "exec"), names | {"print": lambda *words: printed.append(words)})
        except KeyboardInterrupt:
            assert len(printed) > before[-1], "it printed nothing from the camera"
        assert printed or "print(" not in text

    def _actions(self, text):
        for name in re.findall(r"\$\{(\w+)\}", text):
            self._patch.setenv(name, "secret")
        if "[cameras." in text:
            Path("home.toml").write_text(text, encoding="utf-8")
            self._handflow(["serve", "home.toml"])
        else:
            Path("actions.toml").write_text(text, encoding="utf-8")
            self._handflow(["watch", "clip.mp4", "--actions", "actions.toml"])

    def _parse_benchmark(self, script, arguments):
        assert "parse_args()" in script.read_text(), f"{script} would run in full; read its arguments with argparse"
        parse_args = ArgumentParser.parse_args

        def parse_and_stop(parser):
            parse_args(parser, arguments)
            sys.exit(0)

        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(script.parent)
            patch.setattr(ArgumentParser, "parse_args", parse_and_stop)
            with pytest.raises(SystemExit) as stop:
                runpy.run_path(str(script), run_name="__main__")
        assert stop.value.code == 0, f"{script.name} refuses {arguments}"

    def _plug_in_camera(self, seen_enough, opened=lambda: None):
        def open_camera(*_):
            opened()
            return Camera(self._frames, seen_enough)

        self._patch.setattr("cv2.VideoCapture", open_camera)

    def _provide(self, name):
        """A file stands in for any with its suffix, and one dataset for DATA and for any name that ends in clips."""
        prop = self._props / ("clips" if name == "DATA" or name.endswith("clips") else f"prop{Path(name).suffix}")
        if prop.exists() and not Path(name).exists():
            (shutil.copytree if prop.is_dir() else shutil.copy)(prop, name)
