"""The steps of teaching, from clips and sketches to a model file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import torch

from handflow.arrays import Floats
from handflow.errors import HandflowError
from handflow.motion.paths import distances
from handflow.networks.finder import StrokeFinder
from handflow.networks.step import StreamStep, Teaching
from handflow.runtime.model_file import MOTION, ModelFile, read_model_file
from handflow.simulate.chance import Chance
from handflow.terms import NONE
from handflow.training.export import read_stream_step, write_stream_model
from handflow.training.job import Job, Outcome
from handflow.training.loop import Batches, fit
from handflow.training.teaching import syllabus
from handflow.training.teaching.calibration import thresholds
from handflow.training.teaching.examples import Found, find_all, sample_of, sources_of, variations_for
from handflow.training.teaching.kit import Kit, read_kit
from handflow.training.teaching.lesson import Manner, TeachingLesson
from handflow.training.teaching.readout import TROUBLED
from handflow.training.teaching.rows import HELD_OUT, batch_of, source_of
from handflow.training.teaching.sight import Sight, consider_appearance
from handflow.training.teaching.strokes import find_stroke
from handflow.training.teaching.syllabus import Shown
from handflow.training.teaching.traces import Example, Rehearsal, Trace

FEWEST_STEPS, FEWEST_ROUNDS = 400, 3
ROWS = 14, 8  # Of encoded traces, and of bare ones.
READINGS_OF_A_CLIP = 8
FEWEST_TO_CALIBRATE = 4  # Clips a class. With fewer, a head is too sure of the ones that it has seen.
STEPS_FOR_A_CLIP = 0.4  # A batch holds about 30 clips, so a large dataset is gone through about a dozen times.


@dataclass(frozen=True)
class Wishes:
    sketches: Mapping[str, Sequence[Floats]] = field(default_factory=dict)
    base: ModelFile | None = None
    appearance: bool | None = None  # None lets the clips decide.
    backbone: str | None = None
    steps: int | None = None


def teach(job: Job, wishes: Wishes, out: Path) -> Outcome:
    kit, built_in, base = read_kit(), read_stream_step(read_model_file(MOTION)), wishes.base
    earlier = _earlier_teachings(base, built_in) if base else []
    known = {label: [np.array(way) for way in ways] for label, ways in base.manifest.paths.items()} if base else {}

    variations = variations_for(job.seen)
    sample = find_all(job, sample_of(job.seen, job.seed), kit.finder, variations, paths=True)
    if lost := set(job.labels[1:]) - {job.labels[each.label] for each in sample} - set(wishes.sketches):
        raise HandflowError(f"nothing moves in the clips of {', '.join(sorted(lost))}; a gesture has to be a movement")
    seen = find_all(job, job.team.share(job.seen), kit.finder, variations)
    unseen = find_all(job, job.team.share(job.unseen), kit.finder, 0)
    sight = consider_appearance(job, sample, seen, base, wishes.appearance, wishes.backbone)
    for _ in job.each("Varying clips", Example.varied, [each.example for each in seen if variations]):
        pass
    shown = _shown(job, sample, wishes.sketches, sight, kit.finder)
    # Ten paths are the usual job. Rehearsing paths that are to be left alone takes less.
    effort = min(8, max(0.5 if base or not sight else 0.25, (sum(map(bool, shown.values())) / 10) ** 0.6))
    kept = {label: known.get(label, []) for label in (base.manifest.labels if base else ()) if label not in job.labels}
    rehearsed = _rehearsed(job, shown, kept, wishes.sketches.get(NONE, ()), effort)

    clips_a_class = len(job.seen) / (len(job.labels) - 1)
    manner = Manner.for_teaching(clips_a_class)
    real_share = max(0.2, min(0.45, 0.09 * clips_a_class), min(2, clips_a_class / 30), 0.6 * bool(sight))

    def batches(found: Sequence[Found], held_out: bool) -> Batches:
        rendered, bare = (source_of(0.45 * min(1, 2 * effort), traces, held_out) for traces in rehearsed)
        sources = (
            [*sources_of(found, real_share), rendered, source_of(manner.everyday_share, kit.everyday, held_out)],
            [bare],
        )
        counts = [math.ceil(count / job.team.size) for count in ROWS]
        return partial(batch_of, sources, counts, (job.seed, job.team.rank, held_out))

    steps = wishes.steps or max(int(FEWEST_STEPS * max(1, effort)), int(STEPS_FOR_A_CLIP * len(job.seen)))
    torch.manual_seed(job.seed)
    teaching = Teaching(job.labels[1:], adds=bool(base))
    lesson = TeachingLesson(teaching.head, kit.starter, steps, manner)
    in_a_round, checks = min(1000, math.ceil(steps / FEWEST_ROUNDS)), min(60, 8 + len(job.unseen) // 30)
    fit(lesson, batches(seen, False), steps, in_a_round, batches(unseen, True), checks, job.folder, job.progress)

    teaching.readout = sight.readout if sight else None
    step = StreamStep(built_in.encoder, [*earlier, teaching])
    paths = {job.labels[index]: [each.path for each in ways] for index, ways in shown.items() if ways}
    if job.team.leads:
        levels = _thresholds(job, teaching, kit, shown, sample if clips_a_class >= FEWEST_TO_CALIBRATE else [])
        look = sight.look if sight else None
        if base:
            levels |= base.manifest.thresholds
            look = (base.manifest.backbone, base.graphs["look"]) if base.manifest.backbone else look
        write_stream_model(out, step, levels, base.manifest.repeating if base else (), known | paths, look)
    means = f"It tells the gestures apart by how the hand {'looks and ' * bool(sight)}moves."
    notes = [means, *_clashes(paths, known), *dict.fromkeys(job.notes)]
    return Outcome(sum(each.numel() for each in step.state_dict().values()), lesson.history, notes)


def _thresholds(
    job: Job, teaching: Teaching, kit: Kit, shown: Mapping[int, list[Shown]], sample: Sequence[Found]
) -> dict[str, float]:
    swipes = [label for label, ways in shown.items() if syllabus.is_swipe(ways)]
    made = [trace for each in sample if each.label in swipes for trace in each.example.traces()]
    return dict(zip(job.labels[1:], thresholds(teaching.head, kit.everyday[::HELD_OUT], swipes, made), strict=True))


def _rehearsed(
    job: Job,
    shown: Mapping[int, list[Shown]],
    kept: Mapping[str, list[Floats]],
    unwanted: Sequence[Floats],
    effort: float,
) -> list[list[Trace]]:
    """The rendered traces, and the bare ones."""
    taught = syllabus.gestures_to_rehearse(shown)
    strangers = syllabus.strangers_to(taught, unwanted, Chance(job.seed))
    earlier = syllabus.earlier_gestures(taught, kept)
    rehearsals = syllabus.rehearsals(taught, strangers, earlier, job.view if job.seen else None, effort, job.seed)
    kinds = [[each for each in rehearsals if each.traced == traced] for traced in (False, True)]
    made = (job.each("Rehearsing", Rehearsal.traces, job.team.share(kind) or kind) for kind in kinds)
    return [[trace for traces in results for trace in traces] for results in made]


def _earlier_teachings(base: ModelFile, built_in: StreamStep) -> list[Teaching]:
    step = read_stream_step(base)
    if not all(map(torch.equal, step.encoder.parameters(), built_in.encoder.parameters(), strict=False)):
        raise HandflowError(
            f"{base.path}: was made with another release's encoder; teach its gestures again with yours"
        )
    return step.taught


def _shown(
    job: Job,
    sample: Sequence[Found],
    sketches: Mapping[str, Sequence[Floats]],
    sight: Sight | None,
    finder: StrokeFinder,
) -> dict[int, list[Shown]]:
    """By label. A gesture that is known by sight has no path worth rehearsing."""
    shown = {
        index: [Shown(path) for path in sketches.get(label, ())] for index, label in enumerate(job.labels) if index
    }
    for each in sample:
        by_path = not sight or sight.readout.motion_doubt[each.label - 1] <= TROUBLED
        if by_path and each.path is not None and np.ptp(each.path, axis=0).max() >= syllabus.SMALLEST_PATH:
            shown[each.label].extend(_readings_of(each.example, finder))
    return shown


def _readings_of(example: Example, finder: StrokeFinder) -> list[Shown]:
    """Each variation of a clip gives a slightly different path. The most typical are the least likely to be errors."""
    strokes = [find_stroke(finder, each.features, each.seconds) for each in example.traces()]
    paths = [stroke.path for stroke in strokes]
    typical = distances(paths, paths).sum(axis=1).argsort()[:READINGS_OF_A_CLIP]
    return [Shown(paths[index], strokes[index].end - strokes[index].start) for index in typical[: 1 + len(paths) // 2]]


def _clashes(paths: Mapping[str, list[Floats]], known: Mapping[str, list[Floats]]) -> list[str]:
    return [
        f"{label} has much the same path as {other}, and may fire in its place."
        for label, ways in paths.items()
        for other, other_ways in known.items()
        if other != label and np.median(distances(ways, other_ways).min(axis=1)) < syllabus.SAME_FIGURE
    ]
