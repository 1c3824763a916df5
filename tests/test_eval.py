import html
import re
import shutil
from pathlib import Path

import pytest
from media import cli, perform, records, write_folder, write_video
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix

from handflow import Event
from handflow.cli.tables import show_evaluation
from handflow.datasets.clips import Clip
from handflow.evaluation.events import Watched, score_events
from handflow.evaluation.metrics import Answer, Scorecard
from handflow.evaluation.report import Evaluation, write_report
from handflow.evaluation.results_page import ResultsPage
from handflow.runtime.model_file import read_model_file, write_model_file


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


def test_the_interval_and_each_class_s_figures(data):
    (figures,) = records(cli("eval", data, "--json"))
    assert figures["interval"] == pytest.approx([0.2077, 0.9385], abs=1e-3)  # Wilson's, for 2 of 3.
    assert figures["classes"] == {
        "swipe_left": {"clips": 2, "precision": pytest.approx(2 / 3), "recall": 1},
        "wave": {"clips": 1, "precision": None, "recall": 0},
    }


def test_spans_bring_event_figures(tmp_path):
    frames, spans = perform("swipe_right", seed=2, times=2)
    write_video(tmp_path / "a.mp4", frames)
    rows = [
        f"a.mp4,{label},{span.start},{span.end}" for label, span in zip(["swipe_right", "wave"], spans, strict=True)
    ]
    (tmp_path / "clips.csv").write_text("\n".join(["path,label,start,end", *rows]))
    events = records(cli("eval", tmp_path, "--json"))[0]["events"]
    assert (events["recall"], events["precision"], events["levenshtein_accuracy"]) == (0.5, 0.5, 0.5)
    assert events["false_events_an_hour"] == pytest.approx(3600 / frames[-1][1], rel=0.01)
    assert abs(events["median_delay_seconds"]) < 0.5
    assert "recall 50.0%, precision 50.0%" in cli("eval", tmp_path).stdout


def test_repeats_and_ignored_spans_are_not_false_events():
    spans = [Clip(Path(), "wave", 1, 4), Clip(Path(), "swipe", 6, 7), Clip(Path(), "ignore", 9, 10)]
    fired = [("wave", 2), ("wave", 3), ("swipe", 7.2), ("swipe", 7.6), ("wave", 9.5)]
    figures = score_events([Watched(spans, [Event(label, 1, 0, 0, at) for label, at in fired], 36)], ["wave"])
    assert (figures.recall, figures.false_events, figures.false_events_an_hour) == (1, 1, 100)
    assert figures.median_delay_seconds == pytest.approx(0.2)


@pytest.mark.parametrize(("said", "edits"), [("abcd", 0), ("", 4), ("ad", 2), ("axcd", 1), ("dabc", 2), ("abcdx", 1)])
def test_levenshtein_accuracy_counts_edits_of_whole_labels(said, edits):
    spans = [Clip(Path(), f"swipe_{letter}", 2 * n, 2 * n + 1) for n, letter in enumerate("abcd")]
    events = [Event(f"swipe_{letter}", 1, 0, 0, 2 * n + 0.5) for n, letter in enumerate(said)]
    assert score_events([Watched(spans, events, 12)], []).levenshtein_accuracy == 1 - edits / 4


@pytest.mark.parametrize(("truths", "guesses"), [("aabbbcc", "abbbcca"), ("ab", "ab"), ("ab", "ba")])
def test_intervals_and_confusion_agree_with_scipy_and_scikit_learn(truths, guesses):
    card = Scorecard([Answer(Clip(Path(), truth), {guess: 1}) for truth, guess in zip(truths, guesses, strict=True)])
    counts = confusion_matrix(list(truths), list(guesses))
    assert [list(row.values()) for row in card.confusion.values()] == counts.tolist()
    assert card.interval == pytest.approx(binomtest(counts.trace(), len(truths)).proportion_ci(method="wilson"))


def test_the_report_stands_alone_and_keeps_names_as_text(data):
    (data / "wave" / "b.mp4").rename(data / "wave" / "<img src=x>&.mp4")
    assert cli("eval", data, "--report", data / "report.html").exit_code == 0
    page = (data / "report.html").read_text()
    assert page.index("&lt;img src=x&gt;&amp;.mp4") < page.index("é.MP4")  # The mistake comes first.
    assert re.findall(r'src="(.{15})', page) == ["data:image/webp"] * 9
    assert "<img src=x" not in page


def test_a_label_stays_text_in_every_kind_of_output(tmp_path, swipe_clip, capsys):
    label = "[red]<b>$x$</b>|:smile:"
    card = Scorecard([Answer(Clip(swipe_clip, label), {label: 0.2, "=1+1": 0.8})])
    evaluation = Evaluation("\x1b[2J", card, ["<b>"])
    show_evaluation(evaluation)
    shown = capsys.readouterr().out
    assert label in shown
    assert "\x1b" not in shown
    write_report(tmp_path / "report.html", evaluation)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert html.escape(label) in page
    assert "<b>$" not in page
    assert "<li><b>" not in page
    results = ResultsPage(tmp_path, "Results", "a recipe")
    results.table("Labels", ["Label"], [[f"{label}\n# _a_ &lt;"]])
    assert r"| \[red\]\<b\>\$x\$\</b\>\|:smile: # \_a\_ \&lt; |" in results.write().read_text("utf-8")


def test_a_report_on_many_classes_lists_the_mistakes(tmp_path, swipe_clip, monkeypatch):
    monkeypatch.setattr("handflow.evaluation.report.WORST_CLIPS", 0)
    answers = [Answer(Clip(swipe_clip, f"<{n}>"), {f"<{n // 2 * 2}>": 1}) for n in range(1000)]
    write_report(tmp_path / "report.html", Evaluation("", Scorecard(answers), []))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<th>&lt;999&gt;<td>&lt;998&gt; (1)" in page
    assert len(page) < 200 * len(answers)


def test_a_damaged_network_is_blamed_on_the_model_and_not_the_clips(data):
    file = read_model_file("commands")
    write_model_file(data / "bad.handflow", file.manifest, {"step": b"junk"}, b"")
    (fault,) = cli("eval", data, "--model", data / "bad.handflow").stderr.splitlines()
    assert "bad.handflow: " in fault
