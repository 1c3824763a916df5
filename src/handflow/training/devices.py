"""Where to train."""

import logging
import os
import warnings
from functools import cache

import torch

_log = logging.getLogger(__name__)


@cache
def has_gpu() -> bool:
    """torch calls a card available even if it has no code for it, and then fails in the first operation."""
    if not torch.cuda.is_available():
        return False
    try:
        with warnings.catch_warnings(action="ignore"):  # Its own account of an old card takes a dozen lines.
            _try_card(int(os.environ.get("LOCAL_RANK", "0")))
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        _log.warning("training on the CPU, since torch %s cannot use this GPU: %s", torch.__version__, cause)
        return False
    return True


def _try_card(index: int) -> None:
    """cuDNN has its own list of cards, so a convolution is tried."""
    picture = torch.ones(1, 2, 4, 4, device=f"cuda:{index}")
    torch.nn.functional.conv2d(picture, picture).item()
