import json

import numpy as np
import pytest
from media import cli

from handflow import HandflowError
from handflow.motion.paths import distances, drawn_path
from handflow.simulate.given_paths import read_paths

SVG = """<svg xmlns="http://www.w3.org/2000/svg"
  xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape" id="drawing">{}</svg>"""


def read(tmp_path, body):
    (tmp_path / "tick.SVG").write_text(SVG.format(body))
    return [
        (each.label, each.points[0].round().tolist(), each.points[-1].round().tolist())
        for each in read_paths(tmp_path / "tick.SVG")
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            '<rect width="99" height="99"/><g id="layer1"><path id="path12" d="m 0,5 3,5 7,-10"/></g>',
            [("tick", [0, 5], [10, 0])],
        ),
        (
            '<g transform="translate(10) scale(-1 1)"><polyline id="left" points="0,0 9,0"/></g>',
            [("left", [10, 0], [1, 0])],
        ),
        (
            '<g id="x"><path d="M0 0L9 9M9 0L0 9"/></g><path inkscape:label="circle" d="M0 0A5 5 0 1 1 1 0"/>',
            [("x", [0, 0], [0, 9]), ("circle", [0, 0], [1, 0])],
        ),
    ],
)
def test_svg_as_drawing_programs_save_it(tmp_path, body, expected):
    assert read(tmp_path, body) == expected


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<path d="M0 0L1 1"/><path d="M0 0L1 2"/>', "give each the name of its gesture"),
        ("<text>hello</text>", "holds no strokes"),
        ("<path", "not a readable SVG"),
        ('<path id="a/b" d="M0 0L1 1"/>', "use letters and digits"),
        pytest.param('<path id="a" d="M0 0L1 1"/>' + '<use href="#a"/>' * 21, "limit of 20 clones", id="clones"),
        pytest.param(" " * 5_000_000, "limit of 5 MB", id="large"),
    ],
)
def test_an_ambiguous_drawing_is_refused(tmp_path, body, cause):
    with pytest.raises(HandflowError, match=cause):
        read(tmp_path, body)


def test_json_lines_as_people_save_them(tmp_path):
    text = '\ufeff\r\n{"Label": " cafe\u0301\xa0noir", "GROUP": 7, "points": [[0, 0], ["1.5", 1e0]], "note": 1}\r\n\r\n'
    (tmp_path / "paths.JSONL").write_bytes(text.encode())
    ((label, group, points),) = read_paths(tmp_path / "paths.JSONL")
    assert (label, group, points.tolist()) == ("caf\xe9 noir", "7", [[0, 0], [1.5, 1]])
    (tmp_path / "paths.json").write_text('[\n{"label": "a", "points": [[0, 0], [1, 1]]}\n]')
    with pytest.raises(HandflowError, match=r"line 1: .*give one stroke a line"):
        read_paths(tmp_path / "paths.json")


@pytest.mark.parametrize("field", ["label", "group"])
@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=A1", "a;=A1", "a\n=A1"])
def test_no_formula_reaches_the_table_that_simulate_writes(tmp_path, field, name):
    (tmp_path / "paths.jsonl").write_text(json.dumps({"label": "a", "points": [[0, 0], [1, 1]], field: name}))
    result = cli("simulate", "--paths", tmp_path / "paths.jsonl", "--out", tmp_path / "out")
    assert f"{field}: use letters and digits" in result.stderr
    assert not (tmp_path / "out").exists()


def test_distance_ignores_place_and_size_but_not_direction():
    tick = np.array([[0, 0.5], [0.3, 1], [1, 0]])
    same, backwards, flipped = distances([tick], [7 * tick + 3, tick[::-1], tick * (-1, 1)])[0]
    assert same < 0.01
    assert min(backwards, flipped) > 0.7


def test_a_path_follows_the_velocity_where_the_position_slips():
    track = np.array([[step / 20, 0.2 * (step == 5), 0.5, 0, 1, 0.1] for step in range(12)])
    assert np.ptp(drawn_path(track), axis=0) == pytest.approx([0.55, 0], abs=0.015)
