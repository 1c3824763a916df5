import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from media import cli, moving_square, records, write_folder, write_video

import handflow
from handflow import HandflowError
from handflow.datasets import cache
from handflow.datasets.cache import Cache, content_digest, key_of
from handflow.datasets.clips import Clip
from handflow.datasets.layouts import read_dataset
from handflow.datasets.splits import folds
from handflow.workflows.runs import run_key


def lay_out(root, files, clips):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    for name in clips:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (write_video if Path(name).suffix else write_folder)(root / name, numbered(12))
    return root


def numbered(count):
    """Each frame's brightness is its number, counted from 1, times two."""
    return [(np.full((32, 32, 3), 2 * (index + 1), np.uint8), index / 30) for index in range(count)]


def numbers_in(clip):
    return [round(frame.image.mean() / 2) for frame in clip.frames()]


LAYOUTS = {
    "class folders": (
        {".DS_Store": "x", "train/up/notes.txt": "x", "README.txt": "Recorded in 2020\nby us"},
        ["train/up/a.MP4", "Validation/None/b"],
        [("train/up/a.MP4", "up", "train", ""), ("Validation/None/b", "none", "val", "")],
    ),
    "table": (
        {"mine.csv": "\ufeffPath;Label;Group;Split\r\nv\\a.mp4;Up;ann;Training\r\nb;up;bo;test\r\n"},
        ["v/a.mp4", "b"],
        [("v/a.mp4", "Up", "train", "ann"), ("b", "Up", "test", "bo")],
    ),
    "Jester": (
        {
            "jester-v1-train.csv": "7;Swiping Left\n",
            "jester-v1-validation.csv": "9;Doing other things\n",
            "jester-v1-test.csv": "11\n",
            "jester-v1-labels.csv": "Doing other things\nSwiping Left\n",
        },
        ["20bn-jester-v1/7", "20bn-jester-v1/9", "20bn-jester-v1/11"],
        [("20bn-jester-v1/7", "Swiping Left", "train", ""), ("20bn-jester-v1/9", "none", "val", "")],
    ),
    "Jester on Kaggle": (
        {
            "Train.csv": 'video_id,label,frames,label_id,shape,format\n1,Thumb Up,37,20,"(100, 176)",JPEG\n',
            "Validation.csv": 'video_id,label,frames,label_id,shape,format\n2,Stop Sign,37,14,"(100, 132)",JPEG\n',
            "Test.csv": 'id,label,frames,label_id,shape,format\n3,,37,,"(100, 176)",JPEG\n',
        },
        ["Train/1", "Validation/2", "Test/3"],
        [("Train/1", "Thumb Up", "train", ""), ("Validation/2", "Stop Sign", "val", "")],
    ),
    "upGrad": (
        {"train.csv": "a b;Stop_new;2\nc;Stop_new;2\n", "val.csv": "d;Stop Gesture_new;2\n"},
        ["train/a b", "train/c", "val/d"],
        [
            ("train/a b", "Stop_new", "train", ""),
            ("train/c", "Stop_new", "train", ""),
            ("val/d", "Stop_new", "val", ""),
        ],
    ),
    "Graffiti digits": (
        {"start_end_frames_short_sleeves_ann_ex1.txt": "4 3 7\r\n\r\n\r\n"},
        ["digits_short_sleeves_ann_ex1.avi"],
        [("digits_short_sleeves_ann_ex1.avi", "4", None, "ann")],
    ),
    "IPN Hand": (
        {
            "annotations/Annot_List.txt": "video,label,id,t_start,t_end,frames\n1CM1_4_R_#229,G01,4,3,7,5\n",
            "annotations/Annot_TrainList.txt": "1CM1_4_R_#229,G01,4,3,7,5\n",
            "annotations/Annot_TestList.txt": "4CM11_1_R_#2,D0X,1,3,7,5\n",
        },
        ["frames/1CM1_4_R_#229", "frames/4CM11_1_R_#2"],
        [("frames/4CM11_1_R_#2", "none", "test", "4CM11_1"), ("frames/1CM1_4_R_#229", "G01", "train", "1CM1_4")],
    ),
    "IPN Hand lists": (
        {"trainlistall.txt": "./frames/1CM1_4_R_#229 2 3 7\n", "classIndAll.txt": "1 D0X\n2 B0A\n"},
        ["frames/1CM1_4_R_#229"],
        [("frames/1CM1_4_R_#229", "B0A", "train", "1CM1_4")],
    ),
    "nvGesture": (
        {"nvgesture_test.lst": "path:./Video_data/class_01/subject3_r0 depth:d:1:2 color:sk_color:3:7 label:1 \n"},
        ["Video_data/class_01/subject3_r0/sk_color.avi"],
        [("Video_data/class_01/subject3_r0/sk_color.avi", "1", "test", "subject3")],
    ),
    "MMAction2 lists": (
        {"my_train_list.txt": "a b.mp4 1\n", "my_val_list.txt": "c 12 0\n", "label_map.txt": "wave hello\nclap\n"},
        ["videos/a b.mp4", "rawframes/c"],
        [("videos/a b.mp4", "clap", "train", ""), ("rawframes/c", "wave hello", "val", "")],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_recognised_from_what_is_on_disk(tmp_path, layout):
    files, clips, expected = LAYOUTS[layout]
    dataset = read_dataset(lay_out(tmp_path, files, clips))
    assert dataset.layout == layout
    assert [(str(c.path.relative_to(tmp_path)), c.label, c.split, c.group) for c in dataset.clips] == expected
    for clip in dataset.clips:
        assert numbers_in(clip) == pytest.approx(range(3, 8) if clip.is_span else range(1, 13), abs=1)


@pytest.mark.skipif(not os.environ.get("HANDFLOW_FOOTAGE"), reason="HANDFLOW_FOOTAGE is not set")
@pytest.mark.parametrize(
    ("folder", "clips", "classes"),
    [("upgrad", 100, 5), ("ipn", 60, 14), ("nvgesture", 25, 13), ("graffiti", 20, 10), ("jester", 200, 26)],
)
def test_real_label_files(folder, clips, classes):
    found = read_dataset(Path(os.environ["HANDFLOW_FOOTAGE"], "data", "label-files", folder)).clips
    assert (len(found), len({clip.label for clip in found})) == (clips, classes)


def test_a_train_csv_of_some_other_kind_is_passed_over(tmp_path):
    lay_out(tmp_path, {"train.csv": "file,class,frames\na.mp4,up,12\n"}, ["train/up/a.mp4"])
    assert read_dataset(tmp_path).layout == "class folders"


def test_gestures_may_be_called_train_and_test(tmp_path):
    clips = read_dataset(lay_out(tmp_path, {}, ["train/a.mp4", "test/b"])).clips
    assert [(clip.label, clip.split) for clip in clips] == [("test", None), ("train", None)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.csv": "path,label\nx,y", "b.csv": "path,label\nx,y"}, "several tables"),
        ({"clips.csv": "path,label,split\nx,y,later"}, "row 2: the split must be train, val or test"),
        ({"clips.csv": "path,label,start,end\nx,y,0,5,1,5"}, "row 2: has more cells than there are columns"),
        ({"jester-v1-train.csv": "1;Thumb Up\noops\n"}, "row 2: expected id, label"),
        ({"val.csv": "a;Stop;n/a\nb;Stop;2\n"}, "row 1: expected folder, name, index"),
        ({"start_end_frames_model_ann_ex1.txt": "0 9 3\n"}, "line 1: expected a first and a last frame"),
        ({"train_list.txt": "a.mp4 5\n", "labels.txt": "up\n", "a.mp4": ""}, "no class 5"),
    ],
)
def test_a_faulty_label_file_is_refused_with_its_place(tmp_path, files, cause):
    with pytest.raises(HandflowError, match=cause):
        read_dataset(lay_out(tmp_path, files, []))


@pytest.mark.parametrize("name", ["long.mp4", "long.mkv", "long.avi", "long.ts"])
def test_a_late_span_has_the_same_frames_as_reading_from_the_start(tmp_path, name):
    frames = [(image, index / 10) for index, (image, _) in enumerate(numbered(110))]
    path = write_video(tmp_path / name, frames, codec="mpeg4" if name.endswith("avi") else "libx264", rate=10)
    whole = [(frame.seconds, frame.image.mean()) for frame in Clip(path, "").frames() if 8.05 < frame.seconds < 9.05]
    assert [(frame.seconds, frame.image.mean()) for frame in Clip(path, "", 8.05, 9.05).frames()] == whole
    assert len(whole) == 10


def test_inspect_counts_and_names_what_is_wrong(tmp_path):
    write_video(tmp_path / "a.mp4", moving_square(31))
    shutil.copy(tmp_path / "a.mp4", tmp_path / "copy.mp4")
    (tmp_path / "bad.mp4").write_text("junk")
    rows = "a.mp4,up,ann,train", "copy.mp4,up,bo,test", "bad.mp4,down,ann,test"
    (tmp_path / "clips.csv").write_text("\n".join(["path,label,group,split", *rows]))
    result = cli("inspect", tmp_path, "--json")
    (found,) = records(result)
    assert (found["classes"], found["groups"]) == ({"down": 1, "up": 2}, {"ann": 2, "bo": 1})
    assert found["seconds"]["median"] == 1
    assert found["duplicates"] == [[str(tmp_path / "a.mp4"), str(tmp_path / "copy.mp4")]]
    assert result.exit_code == 1
    assert "bad.mp4: is not a video" in result.stderr
    assert "the group ann is in several splits" in result.stderr
    assert "3 clips. Layout: table" in cli("inspect", tmp_path).stdout


def test_inspect_describes_a_model():
    assert records(cli("inspect", "digits", "--json"))[0]["labels"] == ["none", *"0123456789"]


def test_folds_are_stratified_and_keep_a_video_s_spans_together():
    clips = [Clip(Path(str(n)), "ab"[n < 10]) for n in range(30)]
    assert [sorted(Counter(c.label for c in part).values()) for part in folds(clips, 5, 0)] == [[2, 4]] * 5
    spans = [Clip(Path(str(n // 5)), "ab"[n % 2], n, n + 1) for n in range(30)]
    assert sum(len({clip.path for clip in part}) for part in folds(spans, 3, 0)) == 6
    with pytest.raises(HandflowError, match="7 folds need as many groups or videos"):
        folds(spans, 7, 0)


def test_the_cache_computes_once_mends_damage_and_keeps_to_its_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("HANDFLOW_CACHE", str(tmp_path))
    monkeypatch.setenv("HANDFLOW_CACHE_GB", str(30_000 / 1e9))
    made = []

    def fetch(key):
        return Cache().fetch(key, lambda: made.append(key) or {"values": np.full(1000, len(key))})["values"][0]

    assert [fetch("aa1"), fetch("aa1"), len(made)] == [3, 3, 1]
    next(tmp_path.rglob("*.npz")).write_bytes(b"PK\x03\x04 cut short")
    assert [fetch("aa1"), len(made)] == [3, 2]
    for index in range(10):
        fetch(f"aa{index}x")
    assert 16_000 < sum(path.stat().st_size for path in tmp_path.rglob("*.npz")) <= 30_000


def test_large_entries_that_fit_the_limit_are_all_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("HANDFLOW_CACHE", str(tmp_path))
    monkeypatch.setenv("HANDFLOW_CACHE_GB", str(220 * 10_000 / 1e9))
    made = []
    for number in [*range(200)] * 2:
        Cache().fetch(key_of(number), lambda: made.append(1) or {"values": np.zeros(10_000, np.uint8)})
    assert len(made) == 200


def test_an_entry_with_any_byte_damaged_or_cut_is_never_believed(tmp_path, monkeypatch):
    monkeypatch.setenv("HANDFLOW_CACHE", str(tmp_path))
    arrays = {"one": np.arange(3), "two": np.ones(2)}
    Cache().fetch("aa", lambda: arrays)
    (entry,) = tmp_path.rglob("*.npz")
    whole = entry.read_bytes()
    flipped = (whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in range(len(whole)))
    for damaged in (*flipped, *(whole[:at] for at in range(0, len(whole), 50))):
        entry.write_bytes(damaged)
        np.testing.assert_equal(Cache().fetch("aa", lambda: arrays), arrays)


def test_other_inputs_or_another_encoder_are_never_served_old_entries(tmp_path, monkeypatch):
    package = shutil.copytree(Path(handflow.__file__).parent, tmp_path / "handflow")
    monkeypatch.setattr(cache, "_PACKAGE", package)
    made = []

    def after_changing(name, text=b"pass\n"):
        """Whether an entry is made again, and the key of a run."""
        with (package / name).open("ab") as file:
            file.write(text)
        cache.code_digest.cache_clear()
        made.clear()
        Cache().fetch(key_of(tmp_path), lambda: made.append(name) or {"values": np.ones(1)})
        return bool(made), run_key()

    names = "motion/inputs.py", "cli/app.py", "motion/inputs.py", "models/commands.handflow", "papers/c3d_ofmt/c3d.py"
    try:
        remade, runs = zip(*map(after_changing, names), strict=True)
        assert after_changing("motion/inputs.py", b"# A comment.\n") == (False, runs[-1])
    finally:
        cache.code_digest.cache_clear()
    assert remade == (True, False, True, True, False)
    assert (runs[0], len(set(runs))) == (runs[1], 4)


def test_a_digest_follows_content_and_not_names(tmp_path):
    one, other = (write_folder(tmp_path / name, numbered(3)) for name in "ab")
    assert content_digest(one) == content_digest(other)
    shutil.copy(other / "frame0.PNG", other / "frame1.PNG")
    assert content_digest(one) != content_digest(other)
