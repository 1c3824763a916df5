import pickle

import pytest
from media import cli

from handflow import HandflowError
from handflow.urls import redacted
from handflow.video.sources import display_names

SHOWN = {
    "rtsp://camera:554/stream/1": "rtsp://camera:554/stream/1",
    "rtsp://admin:SEKRET@camera/1": "rtsp://***@camera/1",
    "http://SEKRET@camera/": "http://***@camera/",
    " http://admin:SEKRET@camera": " http://***@camera",
    **{f"rtsp://admin:SEKRET{mark}SEKRET@camera/1": "rtsp://***@camera/1" for mark in ";/@: &"},
    **{f"rtsp://admin:SEKRET{mark}SEKRET@camera/1": "rtsp://***" for mark in "?#="},
    "http://camera/v?X-Amz-Signature=SEKRET&pw=SEKRET;SEKRET&SEKRET": "http://camera/v?X-Amz-Signature=***&pw=***&***",
    "http://camera/v?pw=SEKRET@SEKRET": "http://***",
    "http://camera/v?pw=SEKRET#SEKRET&SEKRET=1": "http://camera/v?pw=***",
    "http://camera/v?SEKRET==": "http://camera/v?***",
    "http://camera/v#SEKRET": "http://camera/v#***",
    "http://camera/v;session=SEKRET": "http://camera/v;session=***",
    "rtsp://camera/user=SEKRET&password=SEKRET&SEKRET&channel=1": "rtsp://camera/user=***&password=***&channel=***",
    "admin:SEKRET@camera/1": "***@camera/1",
    "camera/v?pw=SEKRET": "camera/v?pw=***",
}


@pytest.mark.parametrize(("url", "shown"), SHOWN.items())
def test_a_url_is_shown_without_its_user_part_and_values(url, shown):
    assert redacted(url) == shown
    error = HandflowError(f"{url}: cannot be opened: ask me@home")
    assert str(error) == str(pickle.loads(pickle.dumps(error))) == f"{shown}: cannot be opened: ask me@home"


@pytest.mark.parametrize("text", [r"C:\clips\me@home\a.mp4: is empty", "write NAME=VALUE, not 12:30", "why? a=b"])
def test_other_messages_are_left_alone(text):
    assert str(HandflowError(text)) == text


@pytest.mark.parametrize(
    "line",
    [
        "URL",
        "inspect URL",
        "eval URL",
        "eval . URL",
        "eval . --view URL",
        "train URL --out a.handflow",
        "export URL --out a",
        "classify a.mp4 --model URL",
        "watch a.mp4 --actions URL",
        "watch a.mp4 --draw URL",
        "eval list.csv",
    ],
)
def test_a_url_given_in_the_wrong_place_keeps_its_secrets(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "300")
    url = "http://admin:SEKRET/;x@127.0.0.1/v?auth=SEKRET"
    (tmp_path / "list.csv").write_text(f"path,label\n{url},wave\n")
    result = cli(*line.replace("URL", url).split())
    assert result.exit_code in (1, 2)
    assert "***@127.0.0.1/v?auth=***" in result.stderr
    assert "SEKRET" not in result.output


def test_sources_that_differ_only_in_what_is_hidden_are_told_apart():
    names = display_names(["rtsp://nvr/?channel=1", "a.mp4", "rtsp://nvr/?channel=2", "a.mp4"])
    assert names == ["rtsp://nvr/?channel=*** (1)", "a.mp4", "rtsp://nvr/?channel=*** (3)", "a.mp4"]
