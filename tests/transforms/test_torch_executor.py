"""The torch executor against the CPU's, on every device that there is."""

import subprocess
import sys

import numpy as np
import pytest
from devices import DEVICES, as_array, assert_near, in_torch, levels_apart, on
from geometric_steps import HEIGHT, MOVES, RESAMPLINGS, WIDTH, Wave
from hypothesis import given
from hypothesis import strategies as st

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.transforms import functional

torch = pytest.importorskip("torch")
everywhere = pytest.mark.parametrize("device", DEVICES)
BORDERS = ["constant", "edge", "reflect", "wrap"]


def noisy(shape, dtype="uint8", seed=0):
    values = np.random.default_rng(seed).random(shape)
    white = {"uint8": 255, "uint16": 65535}.get(dtype, 1)
    return (values * white).astype(dtype)


def both(steps, data, device, *extras, layout="HWC", **settings):
    """What torch makes of a batch, and what the CPU does."""
    pipe, keys = T.Compose([T.Compose([]), *steps], seed=3, **settings), range(len(data))
    result = in_torch(pipe)(on(device, data), *extras, key=keys, layout=layout)
    return result, pipe(data, *extras, key=keys, layout=layout)


def mixed_sizes(dtype, channels=3, count=10):
    sizes = np.random.default_rng(1).integers(-10, 40, (count, 2)) + np.array([HEIGHT, WIDTH])
    return [noisy((*size, channels), dtype, n) for n, size in enumerate(sizes)]


@everywhere
@given(
    steps=st.lists(st.sampled_from(MOVES), min_size=1, max_size=4),
    dtype=st.sampled_from(["uint8", "uint16", "float16", "float32", "int64", "bool"]),
    fuse=st.booleans(),
)
def test_moves_are_exact_on_mixed_sizes(device, steps, dtype, fuse):
    for result, expected in zip(*both(steps, mixed_sizes(dtype), device, fuse=fuse), strict=True):
        assert not levels_apart(result, expected).any()


@everywhere
@given(
    steps=st.lists(st.sampled_from(MOVES + RESAMPLINGS), min_size=1, max_size=4),
    fuse=st.booleans(),
)
def test_chains_of_geometry_agree_with_their_masks(device, steps, fuse):
    samples = [
        T.Sample(image, mask=noisy(image.shape[:2]), boxes=[[20, 20, 70, 60]], mask_fill=9)
        for image in mixed_sizes("float32")
    ]
    for result, expected in zip(*both(steps, samples, device, fuse=fuse), strict=True):
        assert_near(result.image, expected.image)
        assert result.mask.device.type == device and np.array_equal(result.boxes, expected.boxes)
        assert (as_array(result.mask) != expected.mask).mean() <= 0.002 * (device == "mps")


@everywhere
@pytest.mark.parametrize("size", [(31, 17), (42, 20), (150, 40), (200, 180), (1, 1), (64, 48)])
@pytest.mark.parametrize(
    "method",
    [
        *("nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest"),
        *("opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"),
    ],
)
def test_every_filter(device, method, size):
    steps = [T.RandomCrop((64, 48)), T.Resize(size, interpolation=method)]
    for dtype in ("uint8", "uint16", "float32"):
        assert_near(*both(steps, noisy((9, 70, 90, 3), dtype), device))


@everywhere
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("method", ["nearest", "bilinear", "bicubic"])
def test_every_border(device, method, border):
    options = {"interpolation": method, "border": border, "fill": 0.25}
    far = T.RandomAffine(180, 0.9, (0.3, 2), 20, **options)
    for step in (far, T.RandomPerspective(0.6, p=1, **options), T.LensDistortion(0.9, **options)):
        for shape in ((9, 40, 50, 3), (9, 1, 7, 1)):
            apart = levels_apart(*both([step], noisy(shape, "float32"), device))
            # Float32 cannot say on which side of a pixel's edge every position lies.
            assert (apart > 0.1).mean() <= 0.001 * (method == "nearest")


OF_VALUES = [
    T.Resize(31),
    T.Rotate(20, fill=1),
    T.Elastic(),
    T.RandomColorJitter(0.4, 0.4, 0.4, 0.2),
    T.HSVShift(),
    T.Gray(1),
    T.RandomGamma(),
    T.Equalize(),
    T.AutoContrast(),
    T.Posterize(3),
    T.Solarize(),
    T.GaussianBlur(sigma=(0.3, 9)),
    T.BoxBlur((1, 15)),
    T.MotionBlur((3, 41)),
    T.Defocus((0, 6)),
    T.MedianBlur((3, 7)),
    T.Erode((4, 7), "ellipse"),
    T.Dilate((2, 5)),
    T.Sharpen(),
    T.Downscale(),
    T.GaussianNoise(),
    T.SaltAndPepper(),
    T.RandomErasing(p=1, value="random"),
    T.CoarseDropout(fill="random"),
    T.GridDropout(cells=(2, 30), fill="random"),
    T.ChannelShuffle(),
    T.ToRGBOnWhite(),
]


@everywhere
@pytest.mark.parametrize("step", OF_VALUES, ids=lambda step: type(step).__name__)
@pytest.mark.parametrize(
    "kind", [("uint16", 1, False), ("float32", 5, False), ("float32", 4, True), ("uint8", 4, True)]
)
def test_other_depths_alpha_and_thin_images(device, step, kind):
    dtype, channels, alpha = kind
    images = [noisy((*size, channels), dtype) for size in [(33, 47), (40, 35), (2, 9)] * 3]
    for result, expected in zip(*both([step], images, device, alpha=alpha), strict=True):
        assert_near(result, expected, chained=dtype == "uint8" and isinstance(step, T.HSVShift))


@everywhere
@pytest.mark.parametrize(
    "step",
    [
        T.Resize(20),
        T.GaussianBlur(),
        T.AutoContrast(),
        T.Equalize(),
        T.RandomContrast(0.5),
        T.Erode(),
    ],
    ids=repr,
)
def test_a_nan_spreads_no_further_than_on_the_cpu(device, step):
    images = noisy((9, 40, 50, 3), "float32")
    images[:, 10:13, 20:24] = np.nan
    assert_near(*both([step], images, device))


@everywhere
@pytest.mark.parametrize("config", ["imagenet-train", "simclr", "simclr-pair", "dino", "deit"])
def test_ready_configs(device, config):
    y, x = np.mgrid[:240, :300][..., None]
    waves = [128 + 100 * np.sin(x / (9 + n) + y / np.array([7, 19, 31])) for n in range(10)]
    pipe, labels = pipelines.load(config), np.arange(10)
    pipe = pipe.replace(transforms=[step for step in pipe if not isinstance(step, T.Normalize)])
    (results, soft), (expected, wanted) = both([pipe], np.uint8(waves), device, labels)
    assert np.array_equal(soft, wanted)
    for name in expected if isinstance(expected, dict) else [...]:
        assert_near(results[name], expected[name], chained=True)


@everywhere
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_floats_keep_their_type_unless_a_step_changes_it(device, dtype):
    images = on(device, noisy((9, 3, 40, 50), "float32")).to(dtype)
    steps = [T.RandomResizedCrop(24), T.RandomColorJitter(0.3, 0.3, 0.3, 0.1), T.Normalize(0.5, 2)]
    for last, wanted in (([], dtype), ([T.Cast("float16")], torch.float16), ([T.Cast()], None)):
        pipe = T.Compose(steps + last, seed=0, executor="torch")
        result = pipe(images, key=range(9), layout="NCHW")
        assert result.dtype == (wanted or torch.float32)
        exact = pipe(images.float(), key=range(9), layout="NCHW")
        assert torch.allclose(result.float(), exact.float(), rtol=2**-8, atol=2**-10)


@everywhere
@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32", "int64", "bool", "float16"])
def test_casts_saturate(device, dtype):
    values = np.array([[-1e30, -300.5, -0.9, 0, 2.7, 255.9, 7e4, 2.0**31, 1e30, np.nan]], "f4")
    with np.errstate(over="ignore"):
        for given_ in (values, np.int32([[-70000, -3, 0, 300, 70000]])):
            result, expected = both([T.Cast(dtype)], given_[None, ..., None], device, max_value=9)
            assert np.array_equal(as_array(result), expected, equal_nan=True)


@everywhere
def test_results_are_fresh_contiguous_tensors_in_the_layout_given(device):
    for steps in ([], [T.Roll(0)], [T.RandomErasing(p=0.5)], [T.CenterCrop((8, 6))]):
        pipe = T.Compose(steps, executor="torch")
        for layout, shape in {"NCHW": (9, 3, 6, 8), "HWC": (6, 8, 3), "HW": (6, 8)}.items():
            images = on(device, noisy(shape))
            result = pipe(images, layout=layout)
            assert result.shape == shape and result.is_contiguous()
            assert result.zero_().device == images.device
            assert np.array_equal(as_array(images), noisy(shape))
    assert pipe(images.new_zeros((0, 3, 9, 9)), layout="NCHW").shape == (0, 3, 6, 8)


@everywhere
def test_clips_tiles_and_twins(device):
    steps = [T.RandomResizedCrop(16), T.RandomBrightness(0.3), T.MixUp(4)]
    (result, _), (expected, _) = both(
        steps, noisy((4, 3, 30, 40, 3), "float32"), device, np.arange(4), layout="NTHWC"
    )
    assert_near(result, expected)
    assert_near(
        *both([T.AutoContrast(), T.Tile(16), T.ToTensor()], noisy((3, 40, 50, 3)), device), True
    )
    low, high = noisy((20, 24, 3), "float32"), noisy((40, 48, 3), "float32", 1)
    sample = T.Sample(low, twins={"hr": high}, depth=low[..., 0], flow=low[..., :2])
    steps = [T.RandomRotation(30), T.Elastic(), T.RandomGamma(), T.GaussianNoise(), T.CutMix()]
    for result, expected in zip(*both(steps, [sample] * 3, device), strict=True):
        assert_near(result.twins["hr"], expected.twins["hr"])
        assert np.array_equal(as_array(result.depth), expected.depth)
        assert np.array_equal(result.flow, expected.flow)


@everywhere
def test_records_replay_and_invert_on_the_device(device):
    pipe = T.Compose([T.RandomRotation(20), T.Resize(32), T.ToTensor()], seed=0, executor="torch")
    image = noisy((40, 50, 3), "float32")
    result, record = pipe.record(on(device, image), key=1, layout="HWC")
    assert record == pipe.record(image, key=1)[1]
    given_ = on(device, image).requires_grad_()
    assert torch.equal(record.replay(given_, layout="HWC"), result)
    restored = record.invert(result.requires_grad_())
    assert restored.requires_grad
    assert_near(restored, record.invert(as_array(result)))


@everywhere
def test_the_four_operators_take_tensors(device):
    array = noisy((2, 5, 6, 3), "float32")
    calls = [
        lambda data: functional.crop(data, 1, 2, 4, 3),
        lambda data: functional.random_crop(data, (1, 3, 4, 2), 7),
        lambda data: functional.roll(data, 7),
        lambda data: functional.roll(data, (-1, 20), (1, -2)),
        lambda data: functional.rot90(data, -3, (2, 1)),
        lambda data: functional.rot90(data, 0),
    ]
    for call in calls:
        tensor = on(device, array).requires_grad_()
        result = call(tensor)
        assert result.is_contiguous() and result.data_ptr() != tensor.data_ptr()
        assert result.requires_grad and np.array_equal(as_array(result), call(array))


@everywhere
@pytest.mark.parametrize("step", [T.JPEG(), Wave(), np.flipud], ids=["JPEG", "own", "function"])
def test_a_step_without_a_kernel_is_refused_however_rarely_it_runs(device, step):
    pipe = T.Compose([T.RandomApply([step], p=1e-9)], executor="torch")
    with pytest.raises(T.TransformError, match=r"(JPEG\(\)|Wave\(\)|flipud) has no kernel"):
        pipe(on(device, noisy((8, 8, 3))), layout="HWC")


@everywhere
def test_mistakes_are_named(device):
    pipe, bright = T.Compose([T.Solarize()], executor="torch"), noisy((8, 8, 3)).astype("f4")
    for _ in range(2):
        with pytest.raises(T.TransformError, match="max_value"):
            pipe(on(device, bright), layout="HWC")
    with pytest.raises(T.TransformError, match="never rescales"):
        T.Compose([T.Cast("uint8")], executor="torch")(on(device, bright / 255), layout="HWC")
    with pytest.raises(T.TransformError, match="leave `out` out"):
        pipe(on(device, bright / 255), layout="HWC", out=bright)
    with pytest.raises(T.TransformError, match="Move them all to one device"):
        pipe([on(device, bright), on("meta", bright)], layout="HWC")


def test_torch_is_not_imported_for_arrays():
    code = (
        "import sys, numpy; from gluonaug import pipelines;"
        "list(pipelines.Loader(numpy.zeros((2, 9, 9, 3), 'u1'), 'imagenet-train'));"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@everywhere
def test_bare_boxes_on_a_device_are_not_left_behind(device):
    image = on(device, noisy((3, 30, 40), "float32")).requires_grad_()
    boxes = torch.tensor([[2.0, 3, 20, 25]], device=device, requires_grad=True)
    with pytest.raises(T.TransformError, match="would not move"):
        T.RandomCrop(16)(image, boxes, layout="CHW")


@everywhere
def test_inside_a_compiled_model(device):
    pipe = T.Compose([T.RandomResizedCrop(8), T.RandomHue(0.2)], seed=0, executor="torch")

    def model(images, keys):
        return pipe(images + 0, key=keys, layout="NCHW") * 2

    compiled = torch.compile(model, backend="eager")
    images = on(device, noisy((9, 3, 20, 20), "float32"))
    for keys in torch.arange(18, device=device).view(2, 9):
        assert torch.equal(compiled(images, keys), model(images, keys))


@everywhere
def test_a_box_filters_ties_fall_as_on_the_cpu(device):
    images = [noisy((3, width, 1), "float32") for width in range(60, 200)]
    for size in (28, 46, 50):
        assert_near(*both([T.Resize((size, 3), interpolation="box")], images, device))


@everywhere
def test_a_crop_can_choose_by_a_mask_that_mixing_has_moved(device):
    samples = [T.Sample(noisy((30, 40, 3)), noisy((30, 40), seed=n) // 254) for n in range(3)]
    results, expected = both([T.CutMix(), T.RandomCropAroundMask(5)], samples, device)
    assert all(
        np.array_equal(as_array(a.mask), b.mask) for a, b in zip(results, expected, strict=True)
    )


@everywhere
@pytest.mark.parametrize("border", ["edge", "reflect", "wrap"])
def test_a_mask_through_a_border_between_two_samplings(device, border):
    sample = T.Sample(noisy((120, 261, 1)), np.arange(120 * 261).reshape(120, 261))
    steps = [T.ResizeToFit(128), T.Pad(40, border=border), T.Rotate(20)]
    (result,), (expected,) = both(steps, [sample], device)
    assert (as_array(result.mask) != expected.mask).mean() <= 0.002 * (device == "mps")
