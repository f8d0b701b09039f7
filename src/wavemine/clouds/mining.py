"""The main job: predict, cluster and score a collection from one count of it, and say why."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from wavemine.clouds.boxes import Boxes
from wavemine.clouds.classifier import Classifier, fit_classifier
from wavemine.clouds.clusters import exemplars, fit_clusters
from wavemine.clouds.collection import Clouds
from wavemine.clouds.explaining import Background, Reason, explain_group, explain_outliers
from wavemine.clouds.findings import Findings, Group, HeldOut
from wavemine.clouds.miner import Miner, class_answers
from wavemine.clouds.outliers import fit_outliers
from wavemine.clouds.peers import MIN_CLOUDS
from wavemine.clouds.regions import Region
from wavemine.clouds.ridge import Ridge, fit_regressor
from wavemine.clouds.space import Space, fit_space_and_boxes
from wavemine.clouds.tally import Tally, count_clouds
from wavemine.core.arrays import Array, Floats, Ints, Mask

Task: TypeAlias = Literal["auto", "classify", "regress"]

STRANGEST = 6  # clouds that are described whether or not they are flagged
MOST_GROUPS = 40  # the largest clusters, and classes, that are described
MOST_CODES = 20  # whole numbers with more values than this, few clouds to each, are quantities
CLOUDS_PER_CODE = 8
TAG_POINTS = 5  # in smaller clouds, any category may have one value by chance


class Labels(NamedTuple):
    values: Array  # of the labelled clouds
    labelled: Mask
    task: Task = "auto"

    @property
    def is_numeric(self) -> bool:
        if self.task != "auto" or self.values.dtype.kind not in "iuf":
            return self.task == "regress"
        distinct = np.unique(self.values)
        many = len(distinct) > MOST_CODES or len(distinct) == len(self.values) > 2
        crowded = len(self.values) >= CLOUDS_PER_CODE * len(distinct)
        return bool((distinct % 1 != 0).any() or (many and not crowded))


def mine(
    clouds: Clouds, labels: Labels | None, n_clusters: int | None, seed: int
) -> tuple[Miner, Findings]:
    space, tally, box_tally = fit_space_and_boxes(clouds, seed)
    learner, answers, held_out = _learn(space, tally, labels, seed) if labels else (None, {}, None)
    clusters, places, answers["cluster"] = fit_clusters(space, tally, n_clusters, seed)

    boxes, everyone = Boxes(box_tally), np.arange(len(clouds))
    background = Background.of(boxes, seed)
    describe = partial(_groups, partial(explain_group, boxes, background), places)
    classes: tuple[Group, ...] = ()
    if labels and held_out and not held_out.is_numeric and held_out.beats_guessing:
        classes = describe(everyone[labels.labelled], labels.values)
    groups = describe(everyone, answers["cluster"])
    noted = Clouds(clouds.source, clouds.census, (*clouds.notes, *_tag_notes(boxes, background)))
    findings = Findings(noted, answers, {}, None, held_out, groups, classes, places)
    if len(clouds) < MIN_CLOUDS:
        return Miner(space, learner, clusters), findings

    miner = Miner(space, learner, clusters, fit_outliers(space, tally, seed), background)
    answers |= Miner(space, outliers=miner.outliers).answers(tally)
    return miner, _with_reasons(findings, miner, tally, boxes, fitted=True)


def apply_miner(miner: Miner, clouds: Clouds) -> Findings:
    """Answers for new clouds. An outlier's reason sets it against the fitted ones."""
    tally, box_tally = count_clouds(clouds, miner.space.views, miner.space.views.boxes)
    findings = Findings(clouds, miner.answers(tally))
    return _with_reasons(findings, miner, tally, Boxes(box_tally), fitted=False)


def _learn(
    space: Space, tally: Tally, labels: Labels, seed: int
) -> tuple[Classifier | Ridge, dict[str, Array], HeldOut]:
    """Labelled clouds get held-out answers, and the others those of the model."""
    known, unknown = np.flatnonzero(labels.labelled), np.flatnonzero(~labels.labelled)
    training = (space, tally, known, labels.values, np.ones(len(known)), seed)
    learner: Classifier | Ridge
    if labels.is_numeric:
        learner, numbers = fit_regressor(*training)
        answers = {"predicted": numbers}
    else:
        learner, probabilities = fit_classifier(*training)
        answers = class_answers(learner.classes, probabilities)
    held_out = HeldOut(labels.values, answers["predicted"], labels.is_numeric)
    if len(unknown):
        new = Miner(space, learner).answers(tally, unknown)
        order = np.argsort(np.concatenate([known, unknown]))
        answers = {name: np.concatenate([answers[name], new[name]])[order] for name in answers}
    return learner, answers, held_out


def _tag_notes(boxes: Boxes, background: Background) -> Iterator[str]:
    """Name the categories that describe a whole cloud, such as its batch, and not its rows."""
    starts, total = boxes.views.starts, background.total
    if np.median(boxes.tally.sizes) < TAG_POINTS:
        return
    for view, column in enumerate(boxes.views.domain.columns):
        cells = slice(starts[view], starts[view + 1])
        is_pure = (np.count_nonzero(background.references[:, cells], axis=1) == 1).all()
        if column.kind == "category" and is_pure and np.count_nonzero(total[cells]) > 1:
            yield (
                f"{column.name!r} has one value in each cloud, so it weighs heavily. "
                "If it is no measurement, leave it out with --columns."
            )


def _with_reasons(
    findings: Findings, miner: Miner, tally: Tally, boxes: Boxes, fitted: bool
) -> Findings:
    if miner.outliers is None:
        return findings
    count = max(int(findings.is_outlier.sum()), STRANGEST if fitted else 0)
    strangest = np.argsort(-findings.answers["outlier_score"], kind="stable")[:count]
    reasons = [Reason((), 0)] * len(strangest)
    if miner.background is not None:
        peers = miner.outliers.peers
        reasons = explain_outliers(boxes, miner.background, peers, tally, strangest, fitted)
    by_cloud = dict(zip(strangest.tolist(), reasons, strict=True))
    return replace(findings, reasons=by_cloud, threshold=miner.outliers.threshold)


def _groups(
    explain: Callable[[Ints], tuple[Region, ...]], places: Floats, members: Ints, keys: Array
) -> tuple[Group, ...]:
    names, numbers, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    typical = members[exemplars(places[members], numbers)].tolist()
    largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS]
    groups = ((number, members[numbers == number]) for number in largest)
    return tuple(Group(names[n].item(), some, typical[n], explain(some)) for n, some in groups)
