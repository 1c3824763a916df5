import re
import tomllib

import pytest
from media import needs, perform
from playwright.sync_api import expect
from studio_rig import browser_page, running_studio, write_camera_file

import handflow

expect.set_options(timeout=20_000)


@pytest.fixture
def studio(tmp_path):
    needs("chromium")
    with running_studio(tmp_path / "project") as running:
        yield running


def show(camera, label, seed):
    """The swipe comes a moment after a countdown would end."""
    images = [image for image, _ in perform(label, seed)[0]]
    write_camera_file(camera, images[:1] * 75 + images + images[-1:] * 150)


def reopen_camera(page, tab):
    page.get_by_role("tab", name="Act").click()
    page.wait_for_timeout(500)
    page.get_by_role("tab", name=tab).click()


def add_gesture(page, name):
    page.get_by_label("A new gesture's name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#takes-title")).to_have_text(f"Takes of {name}")


def test_record_teach_and_see_the_right_event_fire(studio, tmp_path):
    camera, faults = tmp_path / "camera.y4m", []
    show(camera, "swipe_left", 1)
    with browser_page(camera) as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: studio.url in request.url or faults.append(request.url))
        page.goto(studio.link)
        expect(page.locator("#events b")).to_have_text(["swipe_left"])
        page.keyboard.press("2")
        for name, label in (("port", "swipe_left"), ("starboard", "swipe_right")):
            add_gesture(page, name)
            page.get_by_label("Length of a take").select_option("5")
            for take in (1, 2):
                show(camera, label, take)
                reopen_camera(page, "Record")
                page.get_by_role("button", name="Record a take").click()
                expect(page.locator("#takes img")).to_have_count(2 * take)
        page.get_by_role("tab", name="Teach").click()
        page.get_by_role("button", name="Teach").click()
        expect(page.locator("#step")).to_contain_text(" of ")
        expect(page.locator("#outcome")).to_contain_text("100% right, on 2 held-out takes", timeout=600_000)
        for label, name in (("swipe_right", "starboard"), ("swipe_left", "port")):
            show(camera, label, 4)
            reopen_camera(page, "Try")
            expect(page.locator("#events b").first).to_have_text(name)
        expect(page.locator("#events b")).to_have_text(["port", "starboard", "swipe_left"])
        page.get_by_role("button", name="Not a gesture").first.click()
        expect(page.locator("#toasts")).to_contain_text("Kept as an example of no gesture")
    assert faults == []
    # The takes are as the camera saw them, not as the mirrored preview showed them.
    for name, label in (("port", "swipe_left"), ("starboard", "swipe_right"), ("none", "swipe_left")):
        assert {handflow.load().classify(take).label for take in (studio.folder / name).iterdir()} == {label}


def test_without_a_camera_files_sketches_and_actions_still_work(studio, swipe_clip, tmp_path):
    (studio.folder / "<img src=x onerror=alert(1)>").mkdir()
    with browser_page() as page:
        page.goto(studio.link)
        expect(page.locator("#no-camera")).to_contain_text("No camera was found")
        page.get_by_role("tab", name="Record").click()
        expect(page.locator("#gestures")).to_contain_text("<img src=x onerror=alert(1)>")
        add_gesture(page, "constructor")
        page.locator("#files").set_input_files(swipe_clip)
        expect(page.locator("#takes img")).to_have_count(2)
        page.get_by_role("button", name="Sketch a path").click()
        for key in ("ArrowDown", "ArrowDown", "ArrowRight"):
            page.locator("#paper").press(key)
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#takes .glyph")).to_have_count(1)

        page.locator("#takes select").last.select_option("none")
        page.get_by_role("button", name=re.compile("^Move")).click()
        expect(page.locator("#takes li")).to_have_count(1)
        page.get_by_role("button", name="Remove").click()
        expect(page.locator("#takes li")).to_have_count(0)
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#takes li")).to_have_count(1)
        page.keyboard.press("Control+z")
        expect(page.locator("#takes li")).to_have_count(2)

        page.get_by_role("tab", name="Teach").click()
        expect(page.get_by_role("button", name="Teach")).to_be_disabled()
        page.get_by_label("Also keep").select_option("commands")
        page.get_by_role("button", name="Teach").click()
        expect(page.locator("#step")).to_contain_text(" of ")
        page.locator("#cancel-teaching").click()
        expect(page.locator("#teach-problem")).to_contain_text("Cancelled")

        page.get_by_role("tab", name="Act").click()
        page.get_by_label("run for wave").fill(f"touch '{tmp_path}/it worked'")
        page.get_by_label("Test wave").click()
        expect(page.locator("#bindings")).to_contain_text("Done: run touch")
        page.get_by_label("Act only after").select_option("circle_cw")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the actions file").click()
        saved = tomllib.loads(download.value.path().read_text())
        assert saved == {"wake": "circle_cw", "wave": {"run": ["touch", f"{tmp_path}/it worked"]}}
    assert (tmp_path / "it worked").exists()
    assert not (studio.folder / "model.handflow").exists()


def test_a_refused_camera_and_a_missing_token_are_explained(studio, tmp_path):
    show(tmp_path / "camera.y4m", "wave", 1)
    with browser_page(tmp_path / "camera.y4m", permitted=False) as page:
        page.goto(studio.url)
        expect(page.locator("#outage")).to_contain_text("Open the link that handflow studio printed")
        expect(page.locator("#no-camera")).to_contain_text("The camera was refused")
