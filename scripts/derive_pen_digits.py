"""Make the simulator's pen_digits.npy from the UCI pen digits: python scripts/derive_pen_digits.py FILE.unipen..."""

import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from handflow import simulate
from handflow.motion.paths import evenly_spaced

EACH, POINTS = 400, 24

shapes = defaultdict(list)
for name in sorted(sys.argv[1:]):
    for segment in Path(name).read_text().split(".SEGMENT")[1:]:
        digit = re.search(r'"(\d)"', segment)[1]
        points = np.array(re.findall(r"^ *(\d+) +(\d+) *$", segment, re.MULTILINE), float) * (1, -1)
        points -= (points.min(axis=0) + points.max(axis=0)) / 2
        shapes[digit].append(evenly_spaced(points * 127 / np.abs(points).max(), POINTS))
sample = [np.array(shapes[digit])[np.linspace(0, len(shapes[digit]) - 1, EACH).astype(int)] for digit in sorted(shapes)]
np.save(Path(simulate.__file__).with_name("pen_digits.npy"), np.rint(sample).astype(np.int8))
