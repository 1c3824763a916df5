"""Results laid out for a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from handflow.cli.output import printable, show

if TYPE_CHECKING:
    from handflow.datasets.survey import Survey
    from handflow.evaluation.report import Evaluation


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(printable(name), overflow="fold") for name in header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    Console(markup=False, emoji=False).print(table)


def show_evaluation(result: Evaluation) -> None:
    """Mistakes are listed for each label, since a full matrix is wider than a terminal."""
    from handflow.evaluation.metrics import percent

    card, wrong = result.scorecard, result.scorecard.mistakes
    interval = " to ".join(map(percent, card.interval))
    show(result.subject)
    show(f"Accuracy {card.accuracy:.1%} on {len(card.answers)} clips (95% interval {interval})")
    if result.folds:
        show(f"By fold: {', '.join(map(percent, result.folds))}")

    def mistakes(truth: str) -> str:
        return ", ".join(f"{guess} ({count})" for guess, count in wrong[truth].most_common()) if truth in wrong else ""

    show_table(
        ("Label", "Clips", "Precision", "Recall", "Taken for"),
        ((name, e.clips, percent(e.precision), percent(e.recall), mistakes(name)) for name, e in card.classes.items()),
    )
    if events := result.events:
        show(f"Watching {events.videos} whole videos, with {events.gestures} gestures:")
        show(f"  recall {percent(events.recall)}, precision {percent(events.precision)}")
        show(f"  {events.false_events} false events, or {events.false_events_an_hour or 0:.1f} an hour")
        if events.median_delay_seconds is not None:
            show(f"  median delay {events.median_delay_seconds:.2f} s")
        show(f"  Levenshtein accuracy {percent(events.levenshtein_accuracy)}")


def show_survey(survey: Survey) -> None:
    show(f"{survey.clips} clips. Layout: {survey.layout}")
    if survey.seconds:
        show("Seconds: " + ", ".join(f"{name} {value:g}" for name, value in survey.seconds.items()))
    for name, counts in (("Class", survey.classes), ("Split", survey.splits), ("Group", survey.groups)):
        if len(counts) > 60:
            show(f"{name}: {len(counts)} of them, with {min(counts.values())} to {max(counts.values())} clips each")
        elif counts:
            show_table((name, "Clips"), counts.items())


def show_facts(facts: Mapping[str, object]) -> None:
    def text(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{name} {each}" for name, each in value.items())
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    for name, value in facts.items():
        show(f"{name + ':':<14}{text(value)}")
