import shutil

import pytest
from media import cli, records, write_folder


@pytest.fixture
def data(tmp_path, swipe_clip, swipe_frames):
    """Two swipes to the left under their own label, and one under a wrong one."""
    write_folder(tmp_path / "swipe_left" / "frames", swipe_frames[::2])
    (tmp_path / "wave").mkdir()
    for name in ("swipe_left/é.MP4", "wave/b.mp4"):
        shutil.copy(swipe_clip, tmp_path / name)
    for stray in (".DS_Store", "wave/._b.mp4", "wave/notes.txt"):
        (tmp_path / stray).write_text("junk")
    return tmp_path


def test_class_folders(data):
    (figures,) = records(cli("eval", data, "--json"))
    assert figures["accuracy"] == pytest.approx(2 / 3)
    assert figures["confusion"] == {"swipe_left": {"swipe_left": 2, "wave": 0}, "wave": {"swipe_left": 1, "wave": 0}}
    assert "66.7% on 3 clips" in cli("eval", data).stdout


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nswipe_left/é.MP4,swipe_left\nwave/b.mp4,wave\n",
        "\ufeffLabel;Path\r\nSwipe_Left;swipe_left\\é.MP4\r\n;\r\n\r\nwave ; wave/b.mp4\r\n",
        "My clips\n\npath\tlabel\tgroup\nswipe_left/é.MP4\tswipe_left\ta\nwave/b.mp4\twave\tb",
    ],
)
def test_tables_as_people_save_them(data, text):
    (data / "table.csv").write_bytes(text.encode())
    (figures,) = records(cli("eval", data / "table.csv", "--json"))
    assert (figures["accuracy"], figures["clips"]) == (0.5, 2)


def test_start_and_end_cut_the_clip(data):
    (data / "table.csv").write_text("path;label;start;end\nwave/b.mp4;none;0;0,35\nwave/b.mp4;swipe_left;0,2;\n")
    assert records(cli("eval", data / "table.csv", "--json"))[0]["accuracy"] == 1


def test_an_unreadable_clip_is_named_and_the_rest_are_scored(data):
    (data / "wave" / "b.mp4").write_bytes(b"")
    result = cli("eval", data, "--json")
    assert result.exit_code == 1
    assert "b.mp4: the file is empty" in result.stderr
    assert {"accuracy": 1, "clips": 2, "unreadable": 1}.items() <= records(result)[0].items()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,class\na.mp4,wave\n", "no header row with the columns path and label"),
        (b"path,label\n", "holds no clips"),
        (b"path,label\na.mp4\n", "row 2: the label is missing"),
        (b"path,label,start\na.mp4,wave,0:03\n", "row 2: start and end must be seconds"),
        (b"path,label\na.mp4,hello\n", "no label hello; it knows swipe_left"),
        (b"path,label\n\xe9.mp4,wave\n", "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "table.csv").write_bytes(content)
    result = cli("eval", tmp_path / "table.csv")
    assert result.exit_code == 1
    assert cause in result.stderr
