"""Label files and folders as people save them, and splits, with seeded properties."""

import csv
import io
import math
import os
import subprocess
import sys
import tempfile
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from handflow import HandflowError
from handflow.datasets.clips import Clip
from handflow.datasets.layouts import read_dataset
from handflow.datasets.splits import folds, for_learning
from handflow.terms import Split

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
FILES = ["Vidéos/à.MP4", "Vidéos/b, c.mp4", "видео/д;ж.avi", "手/振.mov"]
LABELS = ["swipe left", "Café", "आओ", 'say "hi"', "1,5", "none"]


@st.composite
def saved(draw, rows, titles=(["My clips, 2024"], [])):
    """The bytes of these rows, from some spreadsheet."""
    delimiter, ending = draw(st.sampled_from(",;\t")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    quoting, padding = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])), [""] * draw(st.integers(0, 2))
    text, gap = io.StringIO(), draw(st.sampled_from(["", " "]))
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows(draw(st.lists(st.sampled_from(titles), max_size=3)))
    for row in rows:
        writer.writerow([f"{gap}{cell}{gap}" for cell in row] + padding)
        writer.writerows([[""] * len(row)] * draw(st.integers(0, 1)))
    form, encoding = draw(st.sampled_from(["NFC", "NFD"])), draw(st.sampled_from(["utf-8", "utf-8-sig"]))
    return unicodedata.normalize(form, text.getvalue()).encode(encoding)


def read(name, content):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content)
        Path(folder, "val", "WIN 1").mkdir(parents=True)
        return [
            (os.path.relpath(c.path, folder), c.label, c.start, c.end, c.group)
            for c in read_dataset(Path(folder)).clips
        ]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """The folder and the files store their accents in different ways."""
    root = tmp_path_factory.mktemp("tables") / "donn\xe9es"
    paths = [root / unicodedata.normalize("NFD", name) for name in FILES]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return root, paths


@seeded
@given(st.data())
def test_a_table_gives_the_same_clips_however_it_is_saved(videos, data):
    root, paths = videos
    clip = st.tuples(
        st.integers(0, len(FILES) - 1),
        st.sampled_from(LABELS),
        st.integers(0, 200_000),
        st.sampled_from(["", "José", "7"]),
        st.sampled_from(Split),
    )
    clips = data.draw(st.lists(clip, min_size=1, max_size=5))
    case, order = data.draw(st.sampled_from([str, str.upper, str.title])), data.draw(st.permutations(range(6)))
    slash, mark, space, unit = (data.draw(st.sampled_from(each)) for each in ("/\\", ".,", " \xa0", ["", " (s)"]))
    rows = [[case(each) for each in ("path", "label", f"start{unit}", f"end{unit}", "group", "split")]]
    for file, label, start, group, split in clips:
        times = (str(time / 100).replace(".", mark) for time in (start, start + 150))
        rows.append([case(FILES[file]).replace("/", slash), label.replace(" ", space), *times, group, case(split)])
    table = root / "CLIPS.CSV"
    titles = ["My clips, 2024"], ["Exported by", "Zoë"], []
    table.write_bytes(data.draw(saved([[row[index] for index in order] for row in rows], titles)))
    assert read_dataset(root).clips == [
        Clip(paths[file], label, start / 100, (start + 150) / 100, group, split)
        for file, label, start, group, split in clips
    ]


IPN = [["1CM1_4_R_#229", "D0X", 1, 1, 17, 17], ["1CM1_4_R_#229", "G11", 14, 18, 55, 38]]
PUBLISHED = [
    ("jester-v1-train.csv", ";", [[34870, "Drumming Fingers"], [7, "No gesture"]]),
    ("val.csv", ";", [["WIN 1", "Stop_new", 2], ["WIN_2", "Left Swipe_new", 0]]),
    ("Annot_TrainList.txt", ",", IPN),
    ("Annot_List.txt", ",", [["Video", "label", "id", "T_start", "t_end", "frames"], *IPN]),
]


@seeded
@given(st.sampled_from(PUBLISHED), st.data())
def test_a_published_table_may_have_been_through_a_spreadsheet(layout, data):
    name, delimiter, rows = layout
    clean = read(name, "\n".join(delimiter.join(map(str, row)) for row in rows).encode())
    assert len(clean) == 2
    assert read(name, data.draw(saved(rows))) == clean


NAMES = ["clips.csv", "Train.csv", "a.lst", "trainlistall.txt", "val_list.txt", "start_end_frames_a_b_ex1.txt"]
PIECES = [*',;\t\n\n" \0\\/.', "path,label", ",start,end", "label,frames,label_id", "a", "7", "-1", "²", "9" * 5000]
PIECES += ["a;b;1\n", "a,b,1,2,3,4\n", "a 1 2 3\n", "1 2 3\n", "path:a color:b:1:2 label:1\n", "x" * 300]


@settings(seeded, max_examples=300)
@given(st.sampled_from(NAMES + [each[0] for each in PUBLISHED]), st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_label_file_gives_sound_clips_or_a_message(name, pieces):
    with suppress(HandflowError):
        for path, label, start, end, _ in read(name, "".join(pieces).encode()):
            assert label.isprintable()
            assert "\0" not in path
            assert 0 <= start < end


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('path,label,start,end\na,b,950,960\na,b,"1,200","1,500"', "row 3: 1,200 may be thousands or a decimal"),
        ("path;label;start;end\na;b;0,5;1.200", "row 2: 1.200 may be thousands or a decimal"),
        ('path,label,note\na,b,"soon\nc,d,later\n', "row 2: has a stray or unclosed quote"),
        ("path,label,Label\na,b,c", "two columns called label"),
        ("path,label,start_frame\na,b,1\na,c,90", "lists spans by start_frame; give them in seconds"),
        ("path,label\na,\x1b[32mb", "has control codes"),
        ("path,label\na\0,b", "is no file name"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(text, cause):
    with pytest.raises(HandflowError, match=cause):
        read("clips.csv", text.encode())


def test_milliseconds_joined_tables_and_other_letter_case_are_understood():
    text = "path;label;start;group\na;Up;1,125;Ann\npath;label;start;group\nb;UP;2,250;ann\n"
    assert read("mine.csv", text.encode()) == [("a", "Up", 1.125, math.inf, "Ann"), ("b", "Up", 2.25, math.inf, "Ann")]


def test_what_systems_leave_in_folders_changes_nothing(tmp_path):
    def add(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(b"\xff\xfe junk")

    add("TRAIN/cafe\u0301/a.MOV", "Val/Caf\xe9/b/1.JPG")
    clean = read_dataset(tmp_path)
    assert [(clip.label, clip.split) for clip in clean.clips] == [("caf\xe9", "train"), ("caf\xe9", "val")]
    for folder in ("", "TRAIN/", "TRAIN/cafe\u0301/"):
        strays = ".DS_Store", "._a.MOV", "._clips.csv", "Thumbs.db", "desktop.ini", "__MACOSX/up/._a.mp4"
        add(*(folder + name for name in (*strays, "@eaDir/thumb.jpg", "$RECYCLE.BIN/old.mp4")))
    assert read_dataset(tmp_path) == clean


@st.composite
def datasets(draw):
    """With the person in each video. Some rows do not say who it is."""
    people = draw(st.lists(st.sampled_from([None, *"abcdefghijkl"]), min_size=2, max_size=30))
    clips = []
    for video, person in enumerate(people):
        for span, label in enumerate(draw(st.lists(st.sampled_from("xyz"), min_size=1, max_size=4))):
            group = person if person and (span == 0 or draw(st.booleans())) else ""
            clips.append(Clip(Path(str(video)), label, span, span + 1, group))
    return clips, {Path(str(video)): person or video for video, person in enumerate(people)}


@seeded
@given(datasets(), st.integers(2, 6), st.integers(0, 2**32 - 1))
def test_folds_test_every_clip_once_and_never_leak_a_person_or_video(dataset, count, seed):
    clips, owners = dataset
    assume(count <= min(len(set(owners.values())), max(Counter(clip.label for clip in clips).values())))
    parts = folds(clips, count, seed)
    assert len(parts) == count
    assert Counter(clip for part in parts for clip in part) == Counter(clips)
    assert sum(len({owners[clip.path] for clip in part}) for part in parts) == len(set(owners.values()))


@seeded
@given(datasets(), st.integers(0, 2**32 - 1))
def test_validation_clips_leak_nobody_and_take_no_class_away(dataset, seed):
    clips, owners = dataset
    seen, unseen = for_learning([*clips, Clip(Path("kept apart"), "x", split=Split.TEST)], seed, insist=True)
    assert Counter(seen + unseen) == Counter(clips)
    assert not {owners[clip.path] for clip in seen} & {owners[clip.path] for clip in unseen}
    assert {clip.label for clip in seen} == {clip.label for clip in clips}


def test_a_large_dataset_spares_a_tenth_unasked():
    clips = [Clip(Path(str(n)), "ab"[n % 2], group=str(n // 10)) for n in range(200)]
    assert [len(each) for each in for_learning(clips, 0)] == [180, 20]


_CAPPED = """
import resource, sys
from pathlib import Path
from handflow import HandflowError
from handflow.datasets.layouts import read_dataset
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for name in sys.argv[1:]:
    try:
        read_dataset(Path(name))
    except HandflowError as error:
        print(error)
"""


def test_past_a_limit_a_table_is_refused_in_little_time_and_memory(tmp_path):
    tables = {
        "limit of 200 MB": "",
        "limit of 1,000,000 lines": "a,b\n" * 3_000_000,
        "limit of 1,000,000 characters": "," * 20_000_000,
        "limit of 1000 gestures": "".join(f"a,{n}\n" for n in range(1001)),
    }
    paths = [tmp_path / f"{n}.csv" for n in range(len(tables))]
    for path, rows in zip(paths, tables.values(), strict=True):
        path.write_text(f"path,label\n{rows}")
    os.truncate(paths[0], 10**10)
    (tmp_path / "train_list.txt").write_text("a" + " " * 900_000 + "b")  # A careless pattern would take hours over it.
    command = [sys.executable, "-c", _CAPPED, *paths, tmp_path / "train_list.txt"]
    faults = subprocess.check_output(command, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}).splitlines()
    for cause, fault in zip([*tables, "no list that we know"], faults, strict=True):
        assert cause in fault
