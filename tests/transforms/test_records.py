"""Records: JSON, replay, invert and backward."""

import json

import geometric_steps as G
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gluonaug import transforms as T

RNG = np.random.default_rng(0)
IMAGE = RNG.integers(1, 256, (G.HEIGHT, G.WIDTH, 3), np.uint8)
SAMPLE = G.blob(50.2, 44.9).replace(image=IMAGE)
STORABLE = [step for step in G.ALL if not isinstance(step, G.Wave)]
KEYS = st.integers(0, 10_000)


def assert_same(ours, theirs):
    for name in ("image", "mask", "boxes", "labels", "keypoints", "instance_masks"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)


@pytest.mark.parametrize("step", STORABLE, ids=G.name)
def test_each_step_replays_through_json(step):
    out, record = T.Compose([step], seed=0).record(SAMPLE, key=1)
    loaded = T.Record.from_json(record.to_json())
    assert loaded == record and loaded.to_json() == record.to_json()
    assert_same(loaded.replay(SAMPLE), out)


@given(KEYS, st.booleans())
def test_nested_choices_and_jitter_replay_through_json(key, fuse):
    inner = T.OneOf([T.RandomAffine(30, 0.1), T.Compose([T.RandomRoll(), T.RandomRot90()])])
    jitter = T.RandomColorJitter(0.4, 0.4, 0.4, 0.1)
    steps = [T.RandomCropWithConstraints(), T.RandomOrder([T.RandomApply(inner, 0.8), jitter])]
    pipe = T.Compose([*steps, T.Letterbox(64), T.ToTensor()], seed=3, fuse=fuse)
    out, record = pipe.record(SAMPLE, key=key)
    assert_same(pipe(SAMPLE, key=key), out)
    assert_same(T.Record.from_json(record.to_json()).replay(SAMPLE), out)


@pytest.mark.parametrize("dtype", ["int32", "bool", "float16"])
def test_json_keeps_the_kind_of_source(dtype):
    _, record = T.Rot90().record(np.zeros((2, 3), dtype))
    loaded = T.Record.from_json(b"\xef\xbb\xbf" + record.to_json().encode() + b"\r\n")
    assert loaded == record and loaded.backward(np.ones((3, 2))).shape == (2, 3)


def stored(**changes):
    _, record = T.RandomCrop(9).record(IMAGE)
    return json.dumps(json.loads(record.to_json()) | changes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2}', "format version 2.*Upgrade"),
        ("", "Invalid JSON"),
        (b"\xff", "not what Record.to_json wrote"),
        ("[" * 100_000, "not what Record.to_json wrote"),
        ('{"version": 1}', "source: Field required"),
        (stored(steps=[{"step": "Rot9", "drawn": {}}]), "Did you mean 'Rot90'"),
        (stored(steps=[{"step": {"RandomCrop": 9}, "drawn": {}}]), r"damaged: RandomCrop\(9\)"),
        (stored(steps=[{"step": {"RandomCrop": 9}, "drawn": {"x": "a", "y": 1}}]), "damaged"),
        (stored().replace("uint8", "uint9"), "uint9"),
        (stored().replace("uint8", "object"), "source.dtype"),
    ],
    ids=range(10),
)
def test_bad_json_is_explained(text, message):
    with pytest.raises(T.TransformError, match=message):
        T.Record.from_json(text)


def test_function_replays_but_is_not_stored():
    out, record = T.Compose([np.flipud, T.RandomCrop(9)]).record(IMAGE)
    assert_array_equal(record.replay(IMAGE), out)
    with pytest.raises(T.TransformError, match="flipud cannot be stored"):
        record.to_json()


def test_record_prints_steps_and_draws():
    _, record = T.Compose([T.RandomFlipLeftRight(1), T.Resize(8)]).record(IMAGE)
    assert str(record).splitlines() == [
        "Record of uint8 (96, 112, 3)",
        "  RandomFlipLeftRight(p=1.0): flip=True -> uint8 (96, 112, 3)",
        "  Resize(8) -> uint8 (8, 8, 3)",
    ]


def test_replay_refuses_another_size():
    with pytest.raises(T.TransformError, match="112×96 image, not 112×9"):
        T.Rot90().record(IMAGE)[1].replay(IMAGE[:9])


@given(st.lists(st.sampled_from(G.MOVES), max_size=4), KEYS)
def test_invert_restores_what_moves_kept_and_gives_zero_elsewhere(steps, key):
    numbers = np.arange(1, G.HEIGHT * G.WIDTH + 1).reshape(G.HEIGHT, G.WIDTH)
    out, record = T.Compose(steps, seed=0).record(T.Sample(numbers, numbers, mask_fill=-1), key=key)
    kept, back = np.isin(numbers, out.image), record.invert(out)
    assert_array_equal(back.image, np.where(kept, numbers, 0), strict=True)
    assert_array_equal(back.mask, np.where(kept, numbers, -1), strict=True)


def test_points_come_back_through_resize_flip_and_affine():
    points = RNG.uniform(0, 96, (1, 30, 2))
    steps = [T.Resize((70, 150)), T.FlipLeftRight(), T.RandomAffine(30, 0.1, (0.7, 1.4), 10)]
    sample = T.Sample(IMAGE, keypoints=points, flip_pairs=[(0, 1)])
    out, record = T.Compose(steps, seed=0).record(sample)
    assert_allclose(record.invert(out).keypoints, points, atol=1e-9)


@pytest.mark.parametrize(
    "step", [T.RandomRoll(), T.RandomAffine(30, 0.4, border="wrap")], ids=G.name
)
def test_points_come_back_from_any_copy(step):
    points = RNG.uniform(0, 96, (40, 2))
    out, record = T.Compose([step], seed=0).record(T.Sample(IMAGE, None, None, range(40), points))
    assert len(out.labels) > 30
    assert_allclose(record.invert(out).keypoints, points[out.labels], atol=1e-9)


def test_detections_and_heat_maps_come_back_from_a_letterbox():
    pipe = T.Compose([T.Letterbox(224, 114), T.RandomHue(0.2), T.ToTensor(), T.Normalize(0.5, 0.2)])
    out, record = pipe.record(IMAGE)
    boxes = [[0, 0, 50, 10], [20, 36, 60, 220]]
    back = record.invert(T.Sample(out, boxes=boxes, columns={"score": [0.1, 0.9]}))
    assert (back.boxes.tolist(), back.columns["score"].tolist()) == ([[10, 10, 30, 96]], [0.9])
    assert back.image.shape == (3, 96, 112)
    for shape, expected in [((5, 224, 224), (5, 96, 112)), ((224, 224, 5), (96, 112, 5))]:
        assert_allclose(record.invert(np.full(shape, -7.0)), np.full(expected, -7.0), strict=True)
    with pytest.raises(T.TransformError, match=r"\(3, 224, 224\), not \(57, 57\)"):
        record.invert(np.zeros((57, 57)))
    with pytest.raises(T.TransformError, match="Boxes and points go in a Sample"):
        record.invert(np.array(boxes * 2))
    with pytest.raises(T.TransformError, match=r"not \(56, 56\)"):
        record.invert(T.Sample(np.zeros((56, 56)), boxes=boxes))


@pytest.mark.parametrize("stride", [2, 4, 8])
@pytest.mark.parametrize("channels", [1, 17, 56])
def test_peak_of_a_strided_heat_map_comes_back(stride, channels):
    pipe = T.Compose([T.Rotate(12), T.FlipLeftRight(), T.Letterbox(224), T.ToTensor()])
    out, record = pipe.record(T.Sample(IMAGE, keypoints=[[40.3, 51.7]]))
    (x, y), (rows, columns) = out.keypoints[0], (np.mgrid[: 224 // stride, : 224 // stride] + 0.5)
    heat = np.exp(-((columns * stride - x) ** 2 + (rows * stride - y) ** 2) / 200)
    back = record.invert(np.stack([heat] * channels))
    assert back.shape == (channels, 96, 112)
    assert_allclose(G.centroid(back[-1]), (40.3, 51.7), atol=0.05)


@pytest.mark.parametrize(("step", "name"), [(T.Roll(3, None), "Roll"), (np.flipud, "flipud")])
def test_step_that_cannot_be_undone_is_named(step, name):
    out, record = T.Compose([T.Rot90(), step]).record(IMAGE)
    with pytest.raises(T.TransformError, match=f"{name}.*cannot be undone"):
        record.invert(out)


LINEAR = [
    *G.ALL,
    *(T.Resize((51, 130), interpolation=name) for name in ("nearest", "box", 0, 2, 3, 4)),
    T.Resize((40, 33), interpolation="opencv-area"),
    *(T.Pad(9, border=border) for border in ("edge", "reflect", "wrap")),
    *(
        T.RandomAffine(40, 0.3, (0.4, 2), border=border, interpolation=interpolation, fill=0.5)
        for border in ("constant", "edge", "reflect", "wrap")
        for interpolation in ("nearest", "bilinear", "bicubic")
    ),
    G.Wave("reflect"),
    T.Roll((3, 1), (0, 2)),
    T.RandomBrightness(0.5),
    T.RandomContrast(0.5),
    T.RandomSaturation(0.5),
    T.RandomLighting(0.1),
]


def assert_adjoint(steps, key, dtype="float64", fuse=True):
    """⟨f(x) - f(0), g⟩ = ⟨x, backward(g)⟩, since fills and offsets make f affine."""
    rng = np.random.default_rng(key)
    x = rng.random((G.HEIGHT - 1, G.WIDTH - 1, 3)).astype(dtype)
    try:
        out, record = T.Compose(steps, seed=0, fuse=fuse).record(x, key=key)
    except T.TransformError as error:
        assume("does not lie inside" not in str(error))
        raise
    grad = rng.normal(size=out.shape).astype(out.dtype)
    back = record.backward(grad)
    assert (back.shape, back.dtype, back.flags.c_contiguous) == (x.shape, grad.dtype, True)
    change = out.astype(float) - record.replay(np.zeros_like(x))
    assert (change * grad).sum() == pytest.approx(
        (x.astype(float) * back).sum(), abs=1e-8 if out.dtype == "float64" else 2e-3
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("step", LINEAR, ids=G.name)
def test_backward_is_the_adjoint_of_each_step(step, dtype):
    assert_adjoint([step], 1, dtype)


@settings(max_examples=120)
@given(st.lists(st.sampled_from(LINEAR), max_size=4), KEYS, st.booleans(), st.booleans())
def test_backward_is_the_adjoint_of_chains(steps, key, fuse, normalised):
    last = [T.ToTensor(), T.Normalize((0.4, 0.5, 0.6), (0.2, 0.3, 0.4)), T.FlipLeftRight()]
    assert_adjoint(steps + last * normalised, key, fuse=fuse)


def test_backward_to_an_integer_image_without_channels():
    _, record = T.Compose([T.Crop(1, 0, 2, 1), T.ToTensor()]).record(np.zeros((1, 3), np.uint8))
    assert_allclose(record.backward(np.array([[[255, 510]]])), [[0.0, 1.0, 2.0]], strict=True)


def test_backward_gives_new_memory_and_checks_the_shape():
    out, record = T.Compose([]).record(IMAGE / 255)
    assert not np.shares_memory(record.backward(out), out)
    for grad in (out[..., :2], out[:5], out[None], out.transpose(2, 0, 1), [1]):
        with pytest.raises(T.TransformError, match=r"backward takes .*\(96, 112, 3\)"):
            record.backward(grad)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (T.RandomHue(0.2), "RandomHue"),
        (T.RandomBrightness(0.5), "RandomBrightness.*clips uint8"),
        (T.Cast("int16"), "Cast"),
        (np.sqrt, "sqrt"),
    ],
)
def test_step_without_a_gradient_is_named(step, message):
    out, record = T.Compose([T.Rot90(), step, T.Rot90()]).record(IMAGE)
    with pytest.raises(T.TransformError, match=message):
        record.backward(np.ones(out.shape))


@pytest.mark.parametrize(
    "steps",
    [
        [T.RandomCrop(6, pad=2), T.RandomRoll(), T.RandomRot90(), T.Normalize(0.4, 0.3)],
        [T.RandomResizedCrop(5, interpolation="bicubic"), T.FlipLeftRight()],
        [T.Letterbox(11), T.RandomAffine(30, 0.1), T.RandomPerspective(p=1)],
        [T.Rotate(20, interpolation="bicubic"), G.Wave("wrap")],
    ],
    ids=range(4),
)
def test_gradcheck(steps):
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(np.random.default_rng(0).random((2, 7, 9))).requires_grad_()
    _, record = T.Compose(steps, seed=0).record(x.detach(), layout="CHW")

    class Replay(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            return record.replay(x.detach(), layout="CHW")

        @staticmethod
        def backward(_, grad):
            return record.backward(grad)

    assert torch.autograd.gradcheck(Replay.apply, x)
