"""Every example in the README and docs/ is run, by the rules in manual.py, and the references are complete."""

import re
import shutil
from dataclasses import fields
from pathlib import Path

import pytest
from manual import COMMANDS, PAGES, ROOT, Reader, blocks_of, tokens_of
from media import perform, write_video

import handflow
from handflow.actions.plan import Binding, Settings
from handflow.runtime.model_file import Manifest, read_model_file
from handflow.serve.config import CameraTable, ServiceTable

CONTROL_TYPES = handflow.Pointer, handflow.Slider, handflow.Dial, handflow.Pointing, handflow.Adjustment
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def props(swipe_clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("props")
    for label in ("swipe_left", "circle_cw"):
        (folder / "clips" / label).mkdir(parents=True)
        write_video(folder / "clips" / label / "1.mp4", perform(label)[0])
    shutil.copy(swipe_clip, folder / "prop.mp4")
    shutil.copy(read_model_file("commands").path, folder / "prop.handflow")
    (folder / "prop.toml").write_text('[swipe_left]\nrun = ["echo"]\n')
    (folder / "prop.jsonl").write_text('{"label": "7", "points": [[0, 0], [6, 0], [2, 10]]}\n')
    (folder / "prop.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg"><path id="zed" d="M0 0H9L0 9H9"/><path id="ell" d="M0 0V9H6"/></svg>'
    )
    return folder


@pytest.fixture
def reader_of(props, swipe_frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # These inputs are too small to pay for starting workers.
    return lambda page: Reader(page, props, swipe_frames, monkeypatch)


def read(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def inline(page, *kinds):
    return [child for token in tokens_of(page) for child in token.children or () if child.type in kinds]


def options_of(command):
    return {name for each in command.params for name in (*each.opts, *each.secondary_opts) if name.startswith("-")}


@each_page
def test_a_page_s_examples_work_in_order(page, reader_of):
    reader = reader_of(page)
    for language, text in blocks_of(page):
        print(text)  # So that a failure shows which.
        reader.follow(language, text)


@pytest.mark.parametrize(
    ("language", "text", "fault"),
    [
        ("sh", "handflow classify clip.mp4 --jsno", "No such option"),
        ("sh", "handflow reproduce resnet DATA", "resnet"),
        ("sh", "handflow classify clip.mp4 --model letters", "no such model"),
        ("sh", "pip install '.[everything]'", "everything"),
        ("sh", "python benchmarks/run.py --fast", "refuses"),
        ("sh", "curl clip.mp4", "no test can run"),
        ("console", '$ handflow classify clip.mp4 --json\n{"gesture": "wave"}', "gesture"),
        ("toml", '[swipe_lfet]\nkey = "a"', "unknown gesture"),
        ("python", "import handflow\nhandflow.open()", "no attribute"),
        ("ruby", "puts 1", "no test can run"),
    ],
)
def test_a_wrong_example_fails(language, text, fault, reader_of):
    with pytest.raises((Exception, pytest.fail.Exception), match=fault):
        reader_of(PAGES[0]).follow(language, text)


@each_page
def test_options_in_the_text_exist(page):
    for words in (span.content.split() for span in inline(page, "code_inline")):
        if words[0] == "handflow" and words[1:] and not words[1].startswith("-"):
            assert {word for word in words if word.startswith("--")} <= options_of(COMMANDS[words[1]])


@each_page
def test_links_lead_somewhere(page):
    for token in inline(page, "link_open", "image"):
        name, _, anchor = (link := token.attrs.get("href") or token.attrs["src"]).partition("#")
        if "://" not in link:
            target = page.parent / name if name else page
            assert target.exists(), link
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], link


def test_the_readme_lists_every_page():
    linked = {Path(link.attrs["href"]).name for link in inline(PAGES[0], "link_open")}
    assert {page.name for page in PAGES[1:]} <= linked


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_gives_a_command_s_options_and_no_others(name):
    section = re.search(rf"^## {name}\n(.*?)(?=^## |\Z)", read("commands.md"), re.MULTILINE | re.DOTALL)[1]
    listed = " ".join(re.findall(r"^(?:\| `-[^|]*|Shared options:.*)", section, re.MULTILINE))
    assert set(re.findall(r"`(-[\w-]+)", listed)) == options_of(COMMANDS[name]) - {"-m"}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("python.md", handflow.__all__),
        (
            "python.md",
            [*handflow.Event.__annotations__, *handflow.Prediction.__annotations__],
        ),
        ("model-file.md", Manifest.model_fields),
        ("serve.md", [*ServiceTable.model_fields, *CameraTable.model_fields]),
        ("controls.md", [field.name for kind in CONTROL_TYPES for field in fields(kind)]),
        ("actions.md", [*Binding.model_fields, *Settings.model_fields]),
    ],
)
def test_a_reference_names_every_field(page, names):
    assert [name for name in names if not re.search(rf"`(handflow\.)?{name}[`(]", read(page))] == []
