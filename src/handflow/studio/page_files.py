"""The files that a browser is given."""

import mimetypes
from pathlib import Path

from starlette.staticfiles import StaticFiles

PAGE = Path(__file__).with_name("page")


def page_files() -> StaticFiles:
    # The Windows registry may give other types, and a browser then refuses the page's files.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    return StaticFiles(directory=PAGE)
