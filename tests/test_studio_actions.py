"""The studio's edits and tests of an actions file."""

import os
import tomllib

import pytest

from handflow import HandflowError
from handflow.actions.plan import read_plan
from handflow.studio.bindings import BindingForm, SettingsForm, check_fit, save_binding, save_settings, try_binding
from handflow.studio.command_line import arguments_of

BY_HAND = """\
# The lounge.
broker = "mqtt://hub"  # In the cupboard.

# The lamp.
[wave]
mqtt = 'lamp/set'   # Not the ceiling.
payload = "ON"
cooldown = 2

# The blinds.
[swipe_up]
webhook = "http://hub/up"
headers.Authorization = "Bearer ${TOKEN}"

[swipe_down]  # Pause.
key = "space"
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "actions.toml").write_text(BY_HAND)
    return tmp_path / "actions.toml"


def save(path, **fields):
    if "gesture" in fields:
        save_binding(path, BindingForm(**fields))
    else:
        save_settings(path, SettingsForm(**fields))


@pytest.mark.parametrize(
    ("fields", "old", "new"),
    [
        ({"gesture": "swipe_down", "key": "a"}, '"space"', '"a"'),
        ({"gesture": "swipe_down", "key": ""}, '"space"', '""'),
        ({"gesture": "swipe_up", "webhook": ""}, '"http://hub/up"', '""'),
        ({"gesture": "wave", "key": "a"}, "cooldown = 2\n", 'cooldown = 2\nkey = "a"\n'),
        ({"gesture": "wave", "mqtt": True}, "", ""),
        ({"gesture": "wave", "mqtt": False}, "'lamp/set'   #", "false   # was 'lamp/set' #"),
        ({"wake": "wave"}, "cupboard.\n", 'cupboard.\nwake = "wave"\n'),
        ({"broker": ""}, '"mqtt://hub"', '""'),
    ],
)
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")], ids=["unix", "notepad"])
def test_only_the_edited_value_changes_and_watch_takes_the_file(path, fields, old, new, mark, newline):
    path.write_text(mark + BY_HAND, "utf-8", newline=newline)
    save(path, **fields)
    assert path.read_bytes().decode() == mark + BY_HAND.replace(old, new).replace("\n", newline)
    assert read_plan(path, ["wave", "swipe_up", "swipe_down"]).bindings


def test_switching_an_action_off_and_on_gives_the_same_file(path):
    for off, on in (({"mqtt": False}, {"mqtt": True}), ({"webhook": ""}, {"webhook": "http://hub/up"})):
        for fields in (off, on):
            save(path, gesture="wave" if "mqtt" in fields else "swipe_up", **fields)
    assert path.read_text() == BY_HAND


def test_a_cleared_table_with_nothing_else_in_it_goes(path):
    for key in ("a", ""):
        save(path, gesture="circle_cw", key=key)
    assert path.read_text().strip() == BY_HAND.strip()


def test_a_link_stays_a_link(path, tmp_path):
    (link := tmp_path / "link.toml").symlink_to(path)
    path.chmod(0o664)
    save(link, gesture="swipe_down", key="a")
    assert link.is_symlink()
    assert (tomllib.loads(path.read_text())["swipe_down"], path.stat().st_mode & 0o777) == ({"key": "a"}, 0o664)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"gesture": "wave", "key": "ctrl+rihgt"}, "unknown key rihgt"),
        ({"gesture": "wave", "webhook": "hub/up"}, "starts with http:// or https://, and"),
        ({"gesture": "wave", "run": "echo 'a"}, "quote that is not closed"),
        ({"broker": "http://hub"}, "give the broker as mqtt://host:port or mqtts://host:port, and"),
    ],
)
def test_an_invalid_value_is_not_saved(path, fields, cause):
    with pytest.raises(HandflowError, match=cause):
        save(path, **fields)
    assert path.read_text() == BY_HAND


@pytest.mark.parametrize(
    "line", ["date >> log", "a&&b", "a | b", "a; b", "echo $HOME", 'echo "$(date)"', "echo `date`", "ls *", "ls ~/a"]
)
def test_a_command_that_needs_a_shell_is_refused(line):
    with pytest.raises(HandflowError, match="No shell runs the command"):
        arguments_of(line)


@pytest.mark.skipif(os.name == "nt", reason="there, backslashes escape nothing")
def test_quoted_marks_are_text():
    line = r"""~/sh -c 'date >> "$A"' "it's > 1" \; http://hub/?a=1"""
    assert arguments_of(line) == ["~/sh", "-c", 'date >> "$A"', "it's > 1", ";", "http://hub/?a=1"]


def test_a_test_runs_in_the_project_and_quotes_a_failure(path):
    save(path, gesture="a", run="sh -c 'echo there > here; echo out of paper >&2; exit 3'")
    with pytest.raises(HandflowError, match="exited with code 3\nout of paper"):
        try_binding(path, "a")
    assert path.with_name("here").read_text() == "there\n"


def test_a_test_of_a_stored_command_says_that_its_shell_marks_were_text(path):
    path.write_text('[wave]\nrun = ["true", ">>", "log"]')
    assert try_binding(path, "wave") == ["Ran true, but with >> as plain text: no shell runs the command."]


def test_a_file_is_checked_against_the_model(path):
    save(path, wake="hello")
    with pytest.raises(HandflowError, match="does not know swipe_down, hello, so"):
        check_fit(path, ["Wave", "swipe_up"])
    save(path, wake="")
    save(path, gesture="swipe_down", key="")
    check_fit(path, ["Wave", "swipe_up"])
