"""A person edits in the page, while other things happen to the project."""

import json
import shutil
import tomllib
from types import SimpleNamespace

import pytest
from media import BUILT_IN, moving_square, needs, write_video
from playwright.sync_api import expect
from studio_rig import browser_page, running_studio, write_camera_file

from handflow.video.sources import read_frames

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    needs("chromium")
    camera = write_camera_file(tmp_path_factory.mktemp("camera") / "still.y4m", [moving_square()[0][0]] * 2)
    with browser_page(camera) as page:
        yield page.context.browser


@pytest.fixture
def studio(browser, tmp_path):
    """Its project has three takes of `left` and one of `right`."""
    for gesture, names in (("left", "abc"), ("right", "d")):
        (tmp_path / "project" / gesture).mkdir(parents=True)
        for name in names:
            write_video(tmp_path / "project" / gesture / f"{name}.mp4", moving_square())
    with running_studio(tmp_path / "project") as running, browser.new_context() as context:
        faults = []
        context.on("weberror", lambda error: faults.append(error.error))

        def open_tab(name):
            page = context.new_page()
            page.goto(running.link)
            expect(page.locator("#try")).to_be_visible()
            page.get_by_role("tab", name=name).click()
            return page

        yield SimpleNamespace(**vars(running), open=open_tab, actions=running.folder / "actions.toml", faults=faults)


def takes(studio, gesture):
    return sorted(path.stem for path in (studio.folder / gesture).glob("*.mp4"))


def test_an_edit_goes_on_top_of_the_file_as_it_now_is(studio):
    studio.actions.write_text('[wave]\nkey = "a"\n')
    page = studio.open("Act")
    expect(page.get_by_label("key for wave")).to_have_value("a")
    page.get_by_label("run for wave").fill("true")
    studio.actions.write_text('[wave]\nkey = "b" # Mine.\n')
    expect(page.get_by_label("key for wave")).to_have_value("b")
    expect(page.get_by_label("run for wave")).to_be_focused()
    with page.expect_response("**/actions/binding*"):
        page.keyboard.press("Enter")
    assert studio.actions.read_text() == '[wave]\nkey = "b" # Mine.\nrun = ["true"]\n'
    assert studio.faults == []


def test_a_bad_field_says_so_and_holds_up_no_other_and_typing_outlasts_the_page(studio):
    page = studio.open("Act")
    page.get_by_label("key for wave").fill("rihgt")
    page.get_by_label("run for wave").fill("date >> log")
    page.get_by_label("run for swipe_up").fill("ls missing")
    page.get_by_label("Test swipe_up").click()
    for cause in ("Unknown key rihgt", ">> would not work", "No such file or directory"):
        expect(page.locator("#bindings")).to_contain_text(cause)
    for tab in ("Teach", "Act"):
        page.get_by_role("tab", name=tab).click()
    expect(page.get_by_label("key for wave")).to_have_value("rihgt")
    page.get_by_label("key for swipe_down").press_sequentially("f5")
    page.reload()
    expect(page.get_by_label("key for swipe_down")).to_have_value("f5")
    assert tomllib.loads(studio.actions.read_text()) == {
        "swipe_up": {"run": ["ls", "missing"]},
        "swipe_down": {"key": "f5"},
    }


def test_a_tested_key_that_lands_on_the_page_does_nothing_there(studio):
    page, tests = studio.open("Act"), []

    def press_for_the_server(route):
        tests.append(route.request)
        route.fulfill(json=["Done: key space"])

    page.route("**/actions/test*", press_for_the_server)
    page.get_by_label("key for wave").fill("space")
    page.get_by_label("Test wave").click()
    expect(page.locator("#bindings")).to_contain_text("Done: key space")
    page.keyboard.press("Space")
    expect(page.get_by_label("Test wave")).to_be_enabled(timeout=1000)
    expect(page.get_by_label("Test wave")).not_to_be_focused()
    assert len(tests) == 1


def test_gestures_that_a_model_lacks_are_named_before_teaching_and_stop_the_download(studio):
    studio.actions.write_text('wake = "hello"\n[gone]\nkey = "a"\ncooldown = 2\n[wave]\nkey = "b"\n')
    page = studio.open("Teach")
    expect(page.locator("#teach-losses")).to_contain_text("The actions file uses gone, wave, hello, which")
    page.get_by_role("tab", name="Act").click()
    expect(page.locator("#act-problem")).to_contain_text("does not know gone, hello")
    page.get_by_role("button", name="Download the actions file").click()
    expect(page.locator("#toasts")).to_contain_text("would refuse the actions file")
    page.get_by_label("key for gone").fill("")
    page.get_by_label("Act only after").select_option("")
    with page.expect_download():
        page.get_by_role("button", name="Download the actions file").click()
    expect(page.locator("#act-problem")).to_be_hidden()


def test_choices_outlast_a_reload_and_the_kept_gestures_are_read_from_the_model(studio):
    shutil.copy(BUILT_IN, studio.folder / "model.handflow")
    page = studio.open("Teach")
    expect(page.get_by_label("Also keep")).to_have_value("commands")
    expect(page.locator("#teach-losses")).to_be_hidden()
    page.get_by_label("Also keep").select_option("digits")
    expect(page.locator("#teach-losses")).to_contain_text("would drop swipe_left")
    page.get_by_role("tab", name="Record").click()
    page.get_by_role("radio", name="right").check()
    page.locator("#model").select_option("shapes")
    page.locator("#length").select_option("8")
    page.locator("#mirrored").check()
    page.reload()
    expect(page.locator("#takes-title")).to_have_text("Takes of right")
    assert [page.locator(each).input_value() for each in ("#base", "#model", "#length")] == ["digits", "shapes", "8"]
    expect(page.locator("#mirrored")).to_be_checked()
    assert studio.faults == []


def test_slips_of_the_hand_change_one_take_at_most_and_all_can_be_undone(studio):
    page = studio.open("Record")
    expect(page.locator("#takes img")).to_have_count(6)
    page.get_by_label("Remove c.mp4").hover()
    for click_count in (1, 2):  # So slowly that the next take has moved under the pointer.
        page.mouse.down(click_count=click_count)
        page.mouse.up(click_count=click_count)
        expect(page.locator("#takes li")).to_have_count(2)
    for _ in range(2):
        page.get_by_label("The gesture of b.mp4").press("ArrowDown")
    page.get_by_label("Move b.mp4", exact=True).click()
    expect(page.locator("#undo")).to_have_text("Undo the move to none")
    assert [takes(studio, each) for each in ("left", "right", "none")] == [["a"], ["d"], ["b"]]
    page.reload()
    for count in (2, 3):
        page.locator("#undo").click()
        expect(page.locator("#takes li")).to_have_count(count)
    assert studio.faults == []


def test_a_take_is_trimmed_and_that_is_undone(studio):
    write_video(studio.folder / "left" / "long.mp4", moving_square(fps=10))
    page = studio.open("Record")
    page.get_by_label("Trim long.mp4").click()
    page.get_by_label("Start", exact=True).fill("0.45")
    page.get_by_label("End", exact=True).fill("1.25")
    page.wait_for_function("() => [...document.querySelectorAll('#trimmer img')].every((each) => each.naturalWidth)")
    page.get_by_role("button", name="Keep this part").click()
    expect(page.locator("#undo")).to_contain_text("trim")
    (trimmed,) = (studio.folder / "left").glob("long*")
    # The square moves 4 pixels a frame from column 20, so these are frames 5 to 12.
    edges = [(frame.image[60, :, 0] > 80).argmax() for frame in read_frames(trimmed)]
    assert edges == pytest.approx(list(range(40, 72, 4)), abs=1)
    page.keyboard.press("Control+z")
    expect(page.locator("#toasts")).to_contain_text("Undid the trim")
    assert takes(studio, "left") == ["a", "b", "c", "long"]
    assert studio.faults == []


def test_each_dropped_file_shows_its_progress_and_a_refusal_stays(studio, tmp_path):
    (tmp_path / "holiday").mkdir()
    (tmp_path / "empty.mp4").touch()
    good = [str(write_video(tmp_path / f"{number}.mp4", moving_square())) for number in range(3)]
    page, held = studio.open("Record"), []
    page.route("**/uploads*", lambda route: held.append(route), times=1)
    expect(page.locator("#takes li")).to_have_count(3)
    files = [good[0], str(tmp_path / "empty.mp4"), str(tmp_path / "holiday"), *good[1:]]
    mouse, drag = page.context.new_cdp_session(page), {"items": [], "files": files, "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        mouse.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": drag})
    expect(page.locator("#uploads progress")).to_have_count(5)
    while not held:
        page.wait_for_timeout(50)
    held[0].continue_()
    expect(page.locator("#takes li")).to_have_count(6)
    expect(page.locator("#uploads .grow")).to_have_text(
        ["empty.mp4: the file is empty", "holiday is a folder. Open it, and drop the videos that are in it."]
    )


def test_each_hand_is_drawn_where_it_is_with_its_own_trail(studio):
    """The camera's picture is 160 by 120."""
    page, sockets = studio.open("Act"), []
    page.route_web_socket("**/api/live", lambda socket: sockets.append(socket))
    page.reload()
    expect(page.locator("#act")).to_be_visible()
    page.get_by_role("tab", name="Try").click()
    expect(page.locator("#no-camera")).to_be_hidden()
    for step, y in enumerate((0.1, 0.5)):
        hands = [{"id": 4, "x": 0.25, "y": y, "size": 0.2}, {"id": 7, "x": 0.7, "y": y, "size": 0.4}]
        sockets[0].send(
            json.dumps({"type": "result", "seconds": step / 10, "scores": {}, "hands": hands, "events": []})
        )
    inked = "([x, y]) => document.getElementById('trail').getContext('2d').getImageData(x, y, 1, 1).data[3] > 0"
    for ring_or_trail in ([52, 60], [136, 60], [40, 24], [112, 24]):
        page.wait_for_function(inked, arg=ring_or_trail)
    assert not any(page.evaluate(inked, place) for place in ([76, 12], [76, 36], [52, 12], [124, 60]))


def test_a_second_tab_follows_the_first_and_a_stopped_studio_ends_the_recording(studio):
    first, second = studio.open("Record"), studio.open("Record")
    expect(second.locator("#takes li")).to_have_count(3)
    first.get_by_label("Remove a.mp4").click()
    expect(second.locator("#takes li")).to_have_count(2)
    second.locator("#length").select_option("30")
    second.locator("#shoot").click()
    expect(second.locator("#countdown")).to_contain_text("Make left now")
    studio.process.kill()
    expect(second.locator("#toasts")).to_contain_text("the take was not recorded")
    expect(second.locator("#countdown")).to_be_empty()
    expect(second.locator("#shoot")).to_be_disabled()
