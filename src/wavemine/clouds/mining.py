"""The main job: predict, cluster and score a collection from one count of it, and say why."""

from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from wavemine.clouds.classifier import Classifier, fit_classifier
from wavemine.clouds.clusters import exemplars, fit_clusters
from wavemine.clouds.collection import Clouds
from wavemine.clouds.explaining import Explainer
from wavemine.clouds.findings import Findings, Group, HeldOut
from wavemine.clouds.miner import Miner, class_answers
from wavemine.clouds.outliers import fit_outliers
from wavemine.clouds.peers import MIN_CLOUDS
from wavemine.clouds.ridge import Ridge, fit_regressor
from wavemine.clouds.space import Space, fit_space
from wavemine.clouds.tally import Tally
from wavemine.core.arrays import Array, Floats, Ints, Mask

Task: TypeAlias = Literal["auto", "classify", "regress"]

STRANGEST = 6  # clouds that are described whether or not they are flagged
MOST_GROUPS = 40  # the largest clusters, and classes, that are described
MOST_CODES = 20  # whole numbers with more values than this, few clouds to each, are quantities
CLOUDS_PER_CODE = 8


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
    clouds: Clouds, labels: Labels | None, n_clusters: int | None, describe: bool, seed: int
) -> tuple[Miner, Findings]:
    """Saying why takes a second pass over the rows, so without `describe` only outliers get one."""
    space, tally = fit_space(clouds, seed)
    learner, answers, held_out = _learn(space, tally, labels, seed) if labels else (None, {}, None)
    clusters = fit_clusters(space, tally, n_clusters, seed)
    places = clusters.projection.embed(tally)
    answers["cluster"] = clusters.assign(places)
    outliers = fit_outliers(space, tally, seed) if len(clouds) >= MIN_CLOUDS else None
    answers |= Miner(space, outliers=outliers).answers(tally)
    threshold = None if outliers is None else outliers.threshold
    findings = Findings(clouds, answers, {}, threshold, held_out, places=places)

    if describe or findings.is_outlier.any():
        explainer = Explainer(space, clouds, seed)
        findings = _with_reasons(findings, explainer, tally, STRANGEST if describe else 0)
    if describe:
        everyone = np.arange(len(clouds))
        findings = replace(
            findings, clusters=_groups(explainer, places, everyone, answers["cluster"])
        )
        if labels and not labels.is_numeric:
            classes = _groups(explainer, places, everyone[labels.labelled], labels.values)
            findings = replace(findings, classes=classes)
    return Miner(space, learner, clusters, outliers), findings


def apply_miner(miner: Miner, clouds: Clouds, seed: int) -> Findings:
    """Answers for new clouds. An outlier's reason sets it against the other new clouds."""
    tally = miner.space.tally(clouds)
    threshold = None if miner.outliers is None else miner.outliers.threshold
    findings = Findings(clouds, miner.answers(tally), {}, threshold)
    if not findings.is_outlier.any():
        return findings
    return _with_reasons(findings, Explainer(miner.space, clouds, seed), tally, 0)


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


def _with_reasons(findings: Findings, explainer: Explainer, tally: Tally, least: int) -> Findings:
    if findings.threshold is None:
        return findings
    count = max(int(findings.is_outlier.sum()), least)
    strangest = np.argsort(-findings.answers["outlier_score"], kind="stable")[:count]
    reasons = explainer.outliers(tally, strangest)
    return replace(findings, reasons=dict(zip(strangest.tolist(), reasons, strict=True)))


def _groups(explainer: Explainer, places: Floats, members: Ints, keys: Array) -> tuple[Group, ...]:
    names, numbers, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    typical = members[exemplars(places[members], numbers)].tolist()
    largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS]
    groups = ((number, members[numbers == number]) for number in largest)
    return tuple(
        Group(names[n].item(), some, typical[n], explainer.group(some)) for n, some in groups
    )
