"""One layer as formulas. Coordinates are followed separately as far as the weights keep them apart."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from math import prod

import numpy as np

from crasp.logic.connectives import conjoin, disjoin, negate
from crasp.logic.formula import TRUE, Formula
from crasp.transformer.fixed.extraction import cones
from crasp.transformer.fixed.extraction.boxes import boxes_near_hulls, boxes_of_counts, boxes_on_line
from crasp.transformer.fixed.extraction.extractor import Extractor, check_classes
from crasp.transformer.fixed.extraction.ranges import TotalRange, is_not_negative, ranges_of
from crasp.transformer.fixed.extraction.signals import CaseTable, Partition, Stream
from crasp.transformer.fixed.extraction.tail import Readout, Tail
from crasp.transformer.fixed.extraction.trees import Boxes, Outcome, Result, choose, separate
from crasp.transformer.fixed.extraction.views import (
    ExactValue,
    View,
    exact_value,
    inputs_of,
    view_of_classes,
    view_of_exact_value,
)
from crasp.transformer.fixed.numbers import Mask
from crasp.transformer.fixed.pruning import PrunedHead, PrunedLayer, needed_for
from crasp.transformer.fixed.weights import Affine, Stage

# What one choice of a range for every head costs of the size budget.
_COMBINATION_SIZE = 3


def run_layer(stream: Stream, layer: PrunedLayer, output: Affine | None) -> CaseTable | None:
    """Updates the stream. If attention reaches `output` unsettled, this gives the verdict instead.

    Attention outputs take too many values to list. So they are followed through the stages that read them,
    and only what those stages leave is listed.
    """
    attended = np.zeros(len(stream.signals), dtype=bool)
    for head in layer.heads:
        attended[head.writes] = True
    reading = sum(bool((live & attended).any()) for live in layer.live)
    if reading > len(layer.stages) and output is not None:
        return tabulate(stream, layer.heads, layer.stages, output.reads, output)
    reading = min(reading, len(layer.stages))
    _update(stream, layer.heads, layer.stages[:reading], attended, layer.live[reading])
    for place in range(reading, len(layer.stages)):
        _update(stream, [], layer.stages[place : place + 1], np.zeros_like(attended), layer.live[place + 1])
    return None


def _update(stream: Stream, heads: list[PrunedHead], stages: list[Stage], attended: Mask, live: Mask) -> None:
    """Coordinates go together if they share an attention output, or else depend on the same partitions."""
    units = np.eye(len(live), dtype=bool)
    written = np.logical_or.reduce([attended, *(stage.down.writes for stage in stages)])
    attending: list[tuple[Mask, Mask]] = []
    others: defaultdict[frozenset[Partition], Mask] = defaultdict(lambda: np.zeros_like(live))
    for targets in units[written & live]:
        stream.extractor.budget.check()
        reads = needed_for(targets, stages)[1][0]
        if not (reads & attended).any():
            others[frozenset(stream.signals[place].partition for place in np.flatnonzero(reads))] |= targets
            continue
        reads = reads & attended
        for earlier_targets, earlier_reads in attending:
            if (earlier_reads & reads).any():
                targets, reads = targets | earlier_targets, reads | earlier_reads
        attending = [*(pair for pair in attending if not (pair[1] & reads).any()), (targets, reads)]
    groups = [*(targets for targets, _ in attending), *others.values()]
    tables = [tabulate(stream, heads, stages, targets, None) for targets in groups]
    for targets, table in zip(groups, tables, strict=True):
        for coordinate, signal in zip(np.flatnonzero(targets), table.signals(), strict=True):
            stream.signals[coordinate] = signal


def tabulate(
    stream: Stream, heads: list[PrunedHead], stages: list[Stage], targets: Mask, output: Affine | None
) -> CaseTable:
    """The `targets` after these heads and stages, or with `output` the verdict."""
    extractor = stream.extractor
    tail = Tail(extractor.numbers, stages, targets, output)
    heads = [
        head._replace(
            value=head.value.outputs(kept), writes=head.writes[kept], bos_value=head.bos_value[kept]
        )
        for head in heads
        if (kept := np.isin(head.writes, tail.columns)).any()
    ]
    if not heads:
        partition, rows = stream.joint(tail.columns)
        return CaseTable(partition, tail.labels(rows[:, tail.columns])).deduplicated()

    places = tail.columns.searchsorted(np.concatenate([head.writes for head in heads]))
    exact = exact_value(stream, heads[0].value) if len(places) == 1 else None
    read = [affine for head in heads for affine in (head[:1] if exact else head[:3])]
    classes = stream.joint(sorted({*tail.columns, *inputs_of(*read)}))
    wheres: defaultdict[Result, list[Formula]] = defaultdict(list)
    for own, (case, row) in enumerate(zip(classes.partition.cases, classes.rows, strict=True)):
        readout = Readout(tail, row[tail.columns], places)
        if exact:
            outcome = _decide_line(
                extractor, readout, view_of_exact_value(stream, heads[0], row, exact), exact
            )
        else:
            views = [view_of_classes(extractor, head, row, classes)._replace(own=own) for head in heads]
            outcome = _decide_space(extractor, readout, views)
        for label, where in outcome.items():
            wheres[label].append(conjoin([case, where]))
        check_classes(len(wheres))
    labels = sorted(wheres)
    cases = [disjoin(wheres[label]) for label in labels]
    return CaseTable(Partition([negate(cases[1]), cases[1]] if len(cases) == 2 else cases), np.array(labels))


def _decide_line(extractor: Extractor, readout: Readout, view: View, exact: ExactValue) -> Outcome:
    """The results where they depend on the average of one exact sum, as in a compiled model."""
    # Shares that were rounded down pull the output towards 0.
    values = [exact.low, exact.high, view.bos.value[0], 0]
    boxes = boxes_on_line(extractor, readout, min(values), max(values))
    if len(boxes.lows) == 1:
        return {tuple(boxes.labels[0].tolist()): TRUE}
    if extractor.attention.rounds_shares and boxes.lows[1:].tolist() == [[0]]:
        test = is_not_negative(view)
        if test is not None:
            return separate(extractor, boxes, lambda *_: test)

    def within(ranges: list[TotalRange]) -> Outcome:
        return separate(extractor, boxes, ranges[0].at_least)

    return _by_total(extractor, [view], within)


def _decide_space(extractor: Extractor, readout: Readout, views: list[View]) -> Outcome:
    """The results where they depend on any attention outputs, as in a trained model."""
    classes = [source.formula for source in views[0].sources]
    rounds_shares = extractor.attention.rounds_shares
    if rounds_shares and (boxes := boxes_of_counts(extractor, readout, views)):
        return separate(extractor, boxes, lambda place, bound: extractor.at_least({classes[place]: 1}, bound))

    def within(ranges: list[TotalRange]) -> Outcome:
        if rounds_shares or len(classes) > cones.MOST_CLASSES:
            boxes: Boxes | None = boxes_near_hulls(extractor, readout, ranges)
        else:
            boxes = cones.boxes_of_cones(extractor, readout, [each.view for each in ranges])
        tests = [partial(r.at_least, place) for r in ranges for place in range(len(r.view.bos.value))]
        return separate(extractor, boxes, lambda column, bound: tests[column](bound)) if boxes else {}

    return _by_total(extractor, views, within)


def _by_total(
    extractor: Extractor, views: list[View], within: Callable[[list[TotalRange]], Outcome]
) -> Outcome:
    """Splits by the total weight of each head in turn. An empty outcome stands for what cannot occur."""
    choices = [
        (
            list(ranges_of(view)) if view.least_total or any(s.weight for s in view.sources) else [],
            [] if view.least_total else list(ranges_of(view.blinded())),
        )
        for view in views
    ]
    # Every combination will be visited, so a model with too many is refused before the first.
    counts = [len(sighted) + len(blind) for sighted, blind in choices]
    extractor.spend(_COMBINATION_SIZE * (prod(counts) - max(counts)))

    def split(chosen: list[TotalRange]) -> Outcome:
        if len(chosen) == len(views):
            extractor.budget.check()
            return within(chosen)
        sighted, blind = (chain(chosen, ranges) for ranges in choices[len(chosen)])
        if sighted and blind:
            return choose(extractor, views[len(chosen)].total_reaches(1), sighted, blind)
        return sighted or blind

    def chain(chosen: list[TotalRange], ranges: list[TotalRange]) -> Outcome:
        steps: list[tuple[TotalRange, Outcome]] = []
        for each in ranges:
            outcome = split([*chosen, each])
            if outcome and (not steps or outcome != steps[-1][1]):
                steps.append((each, outcome))
        while len(steps) > 1:
            (second, later), (first, earlier) = steps.pop(), steps.pop()
            steps.append((first, choose(extractor, second.view.total_reaches(second.low), later, earlier)))
        return steps[0][1] if steps else {}

    return split([])
