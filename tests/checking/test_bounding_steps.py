"""Each bounding step contains the points that it stands for."""

from itertools import product

import numpy as np
import pytest

import crasp
from crasp.budget import Budget
from crasp.checking.counts.boxes import CountBoxes, lowest, narrowed
from crasp.checking.counts.cases import cases_of
from crasp.checking.leads import Frames, doubts_in
from crasp.checking.paths.enclosures import EndAttention, HeadsAlone, HeadsTogether
from crasp.checking.paths.graph import WordGraph
from crasp.machine.lowered_tasks import as_task
from crasp.machine.lowering import Lowering
from crasp.machine.task import Labels
from crasp.transformer.floating.activations import GELU, GELU_TANH, RELU, SILU, STEEPEST
from crasp.transformer.floating.architecture import Order
from crasp.transformer.floating.balls import Balls
from crasp.transformer.floating.forward import forward
from crasp.transformer.floating.precise import precise_logits
from crasp.transformer.floating.weights import Dense, Norm
from crasp.transformer.floating.zonotopes import Zonotopes

import naive
from floating_support import DOMAINS, SHAPES, Shape, Subject, question_about, torch

ACTIVATIONS = [RELU, GELU, GELU_TANH, SILU]
ONE_LAYER = [shape for shape in SHAPES if shape.layers == 1]


def name_of(thing):
    return getattr(thing, "name", None) or "-".join(map(str, thing))


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=name_of)
def test_an_activation_lies_between_its_lines(activation):
    rng = np.random.default_rng(0)
    low = rng.normal(size=(1, 3000)) * 4
    high = low + 10 ** rng.uniform(-9, 2, low.shape)
    slope, offset, error = activation.between_lines(low, high)
    x = np.minimum(low + np.linspace(0, 1, 200)[:, None] * (high - low), high)
    gaps = np.abs(activation(x) - slope * x - offset).max(0)
    assert (gaps <= error).all()
    assert np.median(error[high - low > 1] / (high - low)[high - low > 1]) < 0.2


@pytest.mark.parametrize("activation", ACTIVATIONS[1:], ids=name_of)
def test_slope_and_curvature_are_bounded(activation):
    x = torch.linspace(-40, 40, 80_001, dtype=torch.float64, requires_grad=True)
    plain = {"gelu": torch.nn.GELU(), "gelu_tanh": torch.nn.GELU("tanh"), "silu": torch.nn.SiLU()}[
        activation.name
    ]
    assert np.allclose(activation(x.detach().numpy()), plain(x).detach(), rtol=0, atol=1e-14)
    (slopes,) = torch.autograd.grad(plain(x).sum(), x, create_graph=True)
    (curvatures,) = torch.autograd.grad(slopes.sum(), x)
    assert slopes.abs().max() < STEEPEST
    assert (curvatures.abs().numpy() <= activation.curvature(x.detach().abs().numpy()) + 1e-13).all()


def random_sets(rng, width, count=40):
    """Zonotopes of sizes from tiny to hopeless, some symbols' values, and the points that those give."""
    sizes = 10 ** rng.uniform(-5, 0.5, (count, 1, 1)) * 10 ** rng.uniform(-2, 0, (count, 6, 1))
    sets = Zonotopes(
        rng.normal(size=(count, width)),
        sizes * rng.normal(size=(count, 6, width)),
        sizes[:, 0] * rng.random((count, width)) / 10,
    )
    symbols, inside = (np.clip(rng.normal(size=(count, 300, size)) * 3, -1, 1) for size in (6, width))
    return sets, symbols, sets.center[:, None] + symbols @ sets.generators + inside * sets.slack[:, None]


def assert_contains(sets, symbols, points):
    """At the very values of the first symbols, which cuts rely on."""
    rest = np.abs(sets.generators[:, 6:]).sum(1) + sets.slack
    assert (np.abs(points - sets.center[:, None] - symbols @ sets.generators[:, :6]) <= rest[:, None]).all()
    reached = np.abs(points - sets.center[:, None]).max(1)
    assert np.median(sets.radius / reached) < 3, "the bound is sound but useless"


@pytest.mark.parametrize("seed", range(6))
def test_zonotope_steps(seed):
    rng = np.random.default_rng(seed)
    sets, symbols, points = random_sets(rng, 8)
    dense, other = (Dense(rng.normal(size=(8, 5)), rng.normal(size=5)) for _ in range(2))
    norm = Norm(rng.normal(size=8), rng.normal(size=8), [1e-5, 0.5][seed % 2], seed % 3 > 0)
    for step in (
        lambda x: x.through(dense),
        lambda x: x.normed(norm),
        lambda x: x.normed(norm).plus(x),
        lambda x: x.through(dense).times(x.through(other)),
        lambda x: x.activated(ACTIVATIONS[1 + seed % 3]),
    ):
        assert_contains(step(sets), symbols, step(Balls.exactly(points)).center)
    shift = (0.01 + sets.radius - sets.center)[:, 6:]
    divisors, floor = sets.columns(slice(6, 8)).scaled(np.ones(2), shift + 1), np.full((1, 2), 1.0)
    quotients = points[..., :6] / (points[..., 6:] + shift[:, None] + 1).repeat(3, -1)
    assert_contains(sets.columns(slice(6)).divided(divisors, floor), symbols, quotients)


@pytest.mark.parametrize("shape", ONE_LAYER, ids=name_of)
@pytest.mark.parametrize("read", ["verdict", "sets", "top"])
def test_no_point_of_a_box_fails_outside_its_doubts(shape, read):
    rng, outputs = np.random.default_rng(1), 1 if read == "verdict" else 3
    subject = Subject(shape, 1, logits=2 if read == "verdict" else 3, read=read)
    question = question_about(subject.loaded(), "\n".join(f'output "{k}" = true' for k in range(outputs)), 5)
    model, heads, count, goal = question.architecture, question.architecture.layers[0].heads, 60, 0.05
    axes = rng.normal(size=(count, 4, 8 + heads))
    axes[:, :3, 8:] *= 0.1
    axes[:, 3] = [0] * 8 + [1] * heads
    high = np.hstack([10 ** rng.uniform(-3, 0, (count, 3)), np.ones((count, 1))])
    low, origin, x = (
        high * [-1, -1, 0, 1],
        rng.normal(size=(count, 8)),
        Balls.exactly(rng.normal(size=(count, 8))),
    )
    points = low[:, None] + (high - low)[:, None] * np.clip(rng.normal(0.5, 1, (count, 200, 4)), 0, 1)
    sums = points @ axes
    attended = Balls.exactly(origin[:, None] + sums[..., :8] / sums[..., 8:].repeat(8 // heads, -1))
    logits = model.logits(model.layers[0].after_attention(x[:, None], attended)).center
    holds = question.posed.readout.outputs(logits[:, 0])
    frames = Frames(axes, 0 * axes[:, 0], np.full((count, heads), 0.01), origin, np.zeros(count))
    doubts = doubts_in(question, frames, low, high, x, holds, goal)
    labels = Labels(np.ones((count, 200), bool), holds[:, None].repeat(200, 1))
    is_cleared = np.ones((count, 200), bool)
    for box, slopes, limit in zip(doubts.boxes, doubts.slopes, doubts.limits, strict=True):
        is_cleared[box] &= points[box] @ slopes > limit
    assert (question.posed.readout.margins(logits, labels)[is_cleared] > goal).all()
    assert is_cleared.mean() > 0.3


def every_path(paths):
    found = {0: [[]]}
    for source, target, cell in zip(paths.source, paths.target, paths.cell, strict=True):
        found.setdefault(target, []).extend([*path, cell] for path in found[source])
    return np.array(found[paths.target[-1]])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [Shape("gpt2", "none", 2), Shape("neox", "rotary", 1)], ids=name_of)
def test_the_ends_hold_every_word_and_enclosures_every_path(shape, seed):
    domain, rng = DOMAINS[seed], np.random.default_rng(seed)
    question = question_about(Subject(shape, seed).loaded(), f'domain {domain}\noutput "x" = #"a" >= 4', 8)
    model, graph, words = question.architecture, WordGraph(question), []
    for end in range(graph.count_ends(8)):
        attention = EndAttention(model.layers[-1], graph.cells, graph.paths_to(8, end))
        paths, end = every_path(attention.paths), attention.paths.end
        codes = np.array([attention.codes(path) for path in paths])
        words += ["".join("ab"[code] for code in row) for row in codes]
        assert (((codes == 0).sum(1) >= 4) == end.holds[0]).all()
        outputs = attention.outputs(paths)
        logits = model.logits(model.layers[-1].after_attention(end.x[None], Balls.exactly(outputs)))
        assert np.allclose(logits.center, question.posed.logits(codes)[:, -1], atol=1e-9)
        together, alone = HeadsTogether(attention), HeadsAlone(attention)
        width = outputs.shape[1]
        in_frames = [
            attention.weighted[paths].sum(1) @ together._coordinates,
            np.hstack([outputs - alone.frame.origin, np.ones((len(paths), attention.layer.heads))])
            @ alone.frame.axes.T,
        ]
        for enclosure, points in zip((together, alone), in_frames, strict=True):
            sums = points @ enclosure.frame.axes
            totals = sums[:, width:].repeat(width // attention.layer.heads, 1)
            assert np.allclose(enclosure.frame.origin + sums[:, :width] / totals, outputs, atol=1e-6)
            assert (sums[:, width:] >= enclosure.frame.floor - enclosure.frame.slack[width:] - 1e-15).all()
            assert (enclosure.low - 1e-14 <= points).all()
            assert (points <= enclosure.high + 1e-14).all()
            slopes = rng.normal(size=(5, points.shape[1]))
            bounds, least = enclosure.lowest(slopes)[0], (points @ slopes.T).min(0)
            assert (bounds <= least).all()
            assert enclosure is alone or np.allclose(bounds, least)
    inside = crasp.parse(domain)
    assert sorted(words) == [
        word for word in map("".join, product("ab", repeat=8)) if naive.accepts(inside, word)
    ]


@pytest.mark.parametrize(
    "text",
    [
        *(
            f'domain {domain}\noutput "x" = #"a" - #"b" > 1\noutput "y" = "c" || #"c" == 2'
            for domain in DOMAINS
        ),
        'domain historically(#"a" > #"b")\noutput "x" = previously("c")',
        'domain historically("a" || #"b" <= #"c") && !period(2, 0)\noutput "x" = 2 * #"a" < #true',
    ],
)
def test_cases_cover_the_domain_with_the_right_labels(text):
    task, lowering = as_task(crasp.parse(text)), Lowering(tuple("abc"))
    cases = cases_of(lowering.machine(*task.lowered(lowering)), Budget())
    for word in naive.words("abc", 6):
        point = [*map(word.count, "abc"), 1]
        is_met = (cases.conditions @ point >= 0).all(1) & (cases.last == "abc".index(word[-1]))
        if (names := naive.outputs(task.program, word)[-1]) is not None:
            assert cases.holds[is_met].tolist() == [[name in names for name in task.names]]


@pytest.mark.parametrize("seed", range(5))
def test_boxes_of_counts_keep_their_points(seed):
    rng = np.random.default_rng(seed)
    conditions, slopes = rng.integers(-3, 4, (50, 2, 4)).astype(float), rng.normal(size=(50, 4))
    boxes = CountBoxes(np.arange(50), np.tile([0.0, 1, 0, 1], (50, 1)), np.tile([5.0, 4, 6, 1], (50, 1)))
    points = np.array(list(product(range(6), range(1, 5), range(7), [1])))
    kept, bounds = narrowed(boxes, conditions, is_whole=True), lowest(slopes, boxes, conditions)
    for case in range(50):
        inside = points[(points @ conditions[case].T >= 0).all(1)]
        if len(inside):
            (row,) = np.flatnonzero(kept.case == case)
            assert ((kept.low[row] <= inside) & (inside <= kept.high[row])).all()
            assert bounds[case] <= (inside @ slopes[case]).min()
    assert (kept.high - kept.low).sum() < (boxes.high - boxes.low).sum()


def exact_logits(model, ids):
    """The description, read straight off its definition with 40 digits."""
    from mpmath import mp

    def each(function):
        return np.frompyfunc(function, 1, 1)

    def dense(part, x):
        return x @ part.weight + part.bias

    def norm(part, x):
        z = x - x.mean(1, keepdims=True) * part.centres
        return z / each(mp.sqrt)((z * z).mean(1, keepdims=True) + part.epsilon) * part.gain + part.bias

    def mlp(part, x):
        gate = {
            "relu": lambda v: int(v > 0),
            "gelu": mp.ncdf,
            "gelu_tanh": lambda v: (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (v + mp.mpf("0.044715") * v**3))) / 2,
            "silu": mp.sigmoid,
        }[part.activation.name]
        up = dense(part.up, x)
        return dense(part.down, up * each(gate)(up) * (1 if part.gated is None else dense(part.gated, x)))

    def attention(layer, x):
        q, k, v = (
            dense(part, x).reshape(len(x), layer.heads, -1) for part in (layer.query, layer.key, layer.value)
        )
        for part, position, pair in product((q, k) if layer.rotary else (), range(len(x)), range(64)):
            if pair < (pairs := len(layer.rotary.frequencies)):
                turn = mp.expj(position * mp.mpf(layer.rotary.frequencies[pair]))
                for head in part[position]:
                    turned = mp.mpc(head[pair], head[pair + pairs]) * turn
                    head[pair], head[pair + pairs] = turned.real, turned.imag
        rows = []
        for i in range(len(x)):
            weights = each(mp.exp)((k[: i + 1] * q[i]).sum(2, keepdims=True) * layer.score_scale)
            rows.append(((weights * v[: i + 1]).sum(0) / weights.sum(0)).ravel())
        return dense(layer.projection, np.array(rows))

    with mp.workdps(40):
        x = each(mp.mpf)(model.embedding[ids])
        x = x if model.position_table is None else x + model.position_table[: len(ids)]
        for layer in model.layers:
            if layer.order is Order.NORM_LAST:
                x = norm(layer.attention_norm, x + attention(layer, x))
                x = norm(layer.mlp_norm, x + mlp(layer.mlp, x))
            else:
                mixed = x + attention(layer, norm(layer.attention_norm, x))
                x = mixed + mlp(
                    layer.mlp, norm(layer.mlp_norm, x if layer.order is Order.PARALLEL else mixed)
                )
        return dense(model.head, x if model.final_norm is None else norm(model.final_norm, x))


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape.layers == 2], ids=name_of)
def test_balls_hold_the_logits_of_real_arithmetic(shape):
    model, ids = Subject(shape, 5).loaded().architecture, np.array([2, 0, 1, 1, 0])
    logits = forward(model, ids[None])[0]
    exact = exact_logits(model, ids)
    errors = np.linalg.norm((exact - logits.center).astype(float), axis=1)
    assert (errors <= logits.radius).all()
    assert logits.radius.max() < 1e-5
    precise = precise_logits(model, ids, np.ones(5))
    assert np.linalg.norm((exact[-1] - precise.center).astype(float)) <= precise.radius < 1e-14
