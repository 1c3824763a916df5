"""Any source becomes upright RGB frames with true times."""

import sys

from handflow.video.opencv_clash import load_both_quietly

if sys.platform == "darwin":
    load_both_quietly()
