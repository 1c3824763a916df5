"""Time from a frame being sent to its result being drawn, in Chromium, with rendered video as the camera.

    python benchmarks/studio_latency.py [SCREENSHOT.png]

It runs from before the frame is encoded to the animation frame that shows its result. Needs the dev extra and Chromium.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from handflow.simulate.clips import frames_of
from handflow.terms import View
from handflow.workflows.demo import performance

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from studio_rig import browser_page, running_studio, write_camera_file

SECONDS = 20
_COLLECT = """async (seconds) => {
  const lags = [];
  (await import("/page/server.js")).on("drawn", (lag) => lags.push(lag));
  await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  return lags;
}"""


def main(screenshot=None):
    with tempfile.TemporaryDirectory() as folder:
        images = [frame.image for frame in frames_of(performance(), View.FACING, 480)]
        camera = write_camera_file(Path(folder, "camera.y4m"), images)
        size = {"width": 1180, "height": 800}
        with running_studio(Path(folder, "gestures")) as studio, browser_page(camera, viewport=size) as page:
            page.goto(studio.link)
            page.locator("#no-camera").wait_for(state="hidden")
            lags = page.evaluate(_COLLECT, SECONDS)
            if screenshot:
                page.locator("#events li:first-child", has_text="circle_cw").wait_for()
                page.screenshot(path=screenshot)
    median, slow = statistics.median(lags), statistics.quantiles(lags, n=20)[-1]
    print(f"{len(lags) / SECONDS:.1f} results a second; median {median:.0f} ms, 95th percentile {slow:.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
