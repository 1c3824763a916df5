"""An evaluation as one HTML page that needs no other file."""

import base64
from dataclasses import asdict, dataclass, field
from pathlib import Path

import jinja2

from handflow.datasets.clips import Clip
from handflow.evaluation.events import EventFigures
from handflow.evaluation.metrics import Scorecard, percent
from handflow.evaluation.previews import animation, small_frames, template_picture
from handflow.files import SIGNATURE, replacing
from handflow.parallel import in_processes
from handflow.terms import TemplateKind

WORST_CLIPS = 12
WIDEST_MATRIX = 60  # In labels. Past it, the mistakes are listed.


@dataclass(frozen=True)
class Evaluation:
    subject: str  # What was tested, and on what.
    scorecard: Scorecard
    unreadable: list[str]
    events: EventFigures | None = None
    folds: list[float] = field(default_factory=list)  # The accuracy of each.

    def figures(self) -> dict[str, object]:
        card = self.scorecard
        return {
            "accuracy": card.accuracy,
            "interval": card.interval,
            "clips": len(card.answers),
            "unreadable": len(self.unreadable),
            "classes": {label: asdict(figures) for label, figures in card.classes.items()},
            "confusion": card.confusion,
            "folds": self.folds,
            "events": asdict(self.events) if self.events else None,
        }


def write_report(path: Path, evaluation: Evaluation) -> None:
    worst = evaluation.scorecard.worst(WORST_CLIPS)
    pictures = in_processes(_pictures, [answer.clip for answer in worst])
    pages = jinja2.Environment(loader=jinja2.PackageLoader("handflow.evaluation", ""), autoescape=True)
    pages.filters["percent"] = percent
    pages.globals.update(widest_matrix=WIDEST_MATRIX, signature=SIGNATURE)
    page = pages.get_template("report.html").render(vars(evaluation), worst=zip(worst, pictures, strict=True))
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def _pictures(clip: Clip) -> dict[str, str]:
    frames = small_frames(clip)
    pictures = {"The clip": animation(frames)} | {
        name: template_picture(frames, kind)
        for name, kind in (("OFMT", TemplateKind.OFMT), ("Flow", TemplateKind.FLOW))
        if not clip.is_photo
    }
    return {name: f"data:image/webp;base64,{base64.b64encode(each).decode()}" for name, each in pictures.items()}
