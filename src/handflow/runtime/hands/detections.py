"""What the detector takes and gives. Directions are the picture's: x right, y down, z away from the camera."""

import numpy as np

WIDTH, HEIGHT = 128, 96
MOST_HANDS, CANDIDATES = 4, 6
CROP_PIXELS, CROP_PALMS = 64, 3.0  # What the pose classifier sees of a hand.

# The columns of a detection. These are in the window's pixels:
SCORE, X, Y, SIZE = range(4)
PLACE = slice(1, 3)  # The palm's centre. SIZE is the palm's length.
# These are in palm lengths. A flow is the change since the earlier picture.
FLOW = slice(4, 6)
TIP_FLOW = slice(6, 8)  # Of the index finger's tip.
BODY_FLOW = slice(8, 10)  # Of the neck.
GROWTH = 10  # In the logarithm of the size.
TIP = slice(11, 13)  # From the palm's centre, as are the next two.
ELBOW = slice(13, 15)
NECK = slice(15, 17)
# These have no unit:
AXIS = slice(17, 20)  # From the wrist to the knuckles.
NORMAL = slice(20, 23)  # Out of the palm.
EXTENSION = slice(23, 25)  # Of the index finger and of the others: 1 straight, 0 closed.
AHEAD = 25  # Of the chest, in arm lengths.
COLUMNS = 26
FLOWS, CHANGES, SHAPE = slice(4, 10), slice(4, 11), slice(11, 26)

# Multiplying by this mirrors all but the place.
MIRROR = np.ones(COLUMNS, np.float32)
MIRROR[[each.start for each in (FLOW, TIP_FLOW, BODY_FLOW, TIP, ELBOW, NECK, AXIS, NORMAL)]] = -1
