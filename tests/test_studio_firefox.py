import base64
import io
import json

import PIL.Image
from firefox import running_firefox
from media import needs, perform, write_video
from studio_rig import running_studio

# Firefox's own fake camera shows only a colour.
_LOOPING_CAMERA = """(async (jpegs) => {
  const blobs = jpegs.map((each) => new Blob([Uint8Array.from(atob(each), (letter) => letter.charCodeAt(0))]));
  const pictures = await Promise.all(blobs.map((blob) => createImageBitmap(blob)));
  const { width, height } = pictures[0];
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  setInterval(() => pen.drawImage(pictures[Math.floor(0.03 * performance.now()) %% pictures.length], 0, 0), 1000 / 30);
  navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
})(%s)"""


def show(firefox, frames):
    jpegs = []
    for image, _ in frames[:1] * 30 + frames + frames[-1:] * 15:
        PIL.Image.fromarray(image).save(jpeg := io.BytesIO(), "JPEG", quality=90)
        jpegs.append(base64.b64encode(jpeg.getvalue()).decode())
    firefox.evaluate(_LOOPING_CAMERA % json.dumps(jpegs))


def test_try_record_teach_and_act_in_firefox(tmp_path, swipe_clip, swipe_frames):
    needs("firefox-esr")
    clips = {"port": swipe_clip, "starboard": write_video(tmp_path / "right.mp4", perform("swipe_right")[0])}
    with running_studio(tmp_path / "project") as studio, running_firefox(tmp_path / "profile") as firefox:
        firefox.go(studio.link)
        firefox.find("#pace", "from frame to result")

        firefox.click("[aria-controls=record]")
        firefox.click("#gestures label", "none")
        firefox.click("#shoot")
        firefox.find("#takes img")
        for name, clip in clips.items():
            firefox.type("#gesture-name", f"{name}\n")
            firefox.find("#takes-title", name)
            firefox.choose_file("#files", clip)
            firefox.find("#takes img")

        firefox.click("[aria-controls=teach]")
        firefox.click("#start-teaching")
        firefox.find("#outcome", "Your model is ready", seconds=400)
        show(firefox, swipe_frames)
        firefox.click("#outcome button")
        firefox.find("#events b", "port")

        firefox.click("[aria-controls=act]")
        firefox.type("[aria-label='run for port']", "touch tested")
        firefox.click("[aria-label='Test port']")
        firefox.find("#bindings", "Done: run touch")
        assert firefox.errors == []
    assert (studio.folder / "tested").exists()
