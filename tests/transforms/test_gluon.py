"""Agreement with results recorded from MXNet."""

import json
from pathlib import Path

import numpy as np
import pytest

from gluonaug import transforms as T
from gluonaug.transforms import functional as F

DATA = Path(__file__).parents[1] / "data" / "gluon"
CASES = json.loads((DATA / "cases.json").read_text())
STATS = json.loads((DATA / "random_stats.json").read_text())
ARRAYS = np.load(DATA / "arrays.npz")
NAMES = {
    "flip_left_right": "FlipLeftRight",
    "flip_top_bottom": "FlipTopBottom",
    **{
        op: f"Adjust{op.title()}"
        for op in ("brightness", "contrast", "saturation", "hue", "lighting")
    },
}


def step_for(op, kwargs):
    if op == "Compose":
        return T.Compose([step_for(s["op"], s["kwargs"]) for s in kwargs["transforms"]])
    if op in ("Resize", "CropResize", "CenterCrop"):
        kwargs = {"interpolation": 1, **kwargs}
    if op == "CenterCrop":
        kwargs["if_smaller"] = "resize"
    return T.registry[NAMES.get(op, op)](**kwargs)


def call(case, data):
    op, kwargs = case["op"], case["kwargs"]
    if op in F.__all__:
        return getattr(F, op)(data, **kwargs)
    step = step_for(op, kwargs)
    if op == "Rotate":
        return np.moveaxis(step(np.moveaxis(data, -3, -1)), -1, -3)
    return step(data) if op == "Normalize" else T.Compose([step], max_value=255)(data)


def cases(wanted):
    return pytest.mark.parametrize("case", list(filter(wanted, CASES)), ids=lambda c: c["id"])


@cases(lambda case: "input" in case)
def test_result(case):
    result = call(case, ARRAYS[case["input"]])
    expected = ARRAYS[case.get("output_correct") or case["output"]]
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert np.abs(result.astype(float) - expected).max() <= case["atol"]


@cases(lambda case: "grad_output" in case)
def test_gradient(case):
    op, data, grad = case["op"], ARRAYS[case["input"]], ARRAYS[case["grad_output"]]
    if op in NAMES:
        result = step_for(op, {}).record(data)[1].backward(grad)
    else:
        shape = [data.shape] if op == "crop" else []
        result = getattr(F, f"{op}_backward")(grad, *shape, **case["kwargs"])
    np.testing.assert_array_equal(
        result, ARRAYS[case.get("grad_input_correct") or case["grad_input"]]
    )


@cases(lambda case: case.get("must_raise"))
def test_invalid_call_is_refused(case):
    with pytest.raises(T.TransformError):
        call(case, np.ones(case["input_shape"], case["input_dtype"]))


@cases(lambda case: case.get("must_raise") is False)
def test_limit_of_mxnet_is_lifted(case):
    result = call(case, np.ones(case["input_shape"], case["input_dtype"]))
    assert result.ndim == len(case["input_shape"])


def drawn(step, shape=(4, 4, 3)):
    pipe = T.Compose([step], seed=0)
    records = [pipe.draw_ahead(shape, np.uint8, key=key).drawn for key in range(STATS["draws"])]
    rows = [next(iter(record[0].values())) for record in records if record]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}, len(rows)


def assert_quantiles(values, expected, tolerance):
    """The extremes are too noisy to compare."""
    levels = STATS["quantile_levels"][1:-1]
    np.testing.assert_allclose(np.quantile(values, levels), expected[1:-1], atol=tolerance)


@pytest.mark.parametrize("stats", STATS["RandomResizedCrop"], ids=lambda s: str(s["image_hw"]))
def test_random_resized_crop_distribution(stats):
    height, width = stats["image_hw"]
    d, _ = drawn(T.RandomResizedCrop(stats["size"]), (height, width, 3))
    assert_quantiles(d["width"] * d["height"] / (width * height), stats["area_fraction"], 0.025)
    assert_quantiles(d["width"] / d["height"], stats["aspect"], 0.03)
    assert_quantiles((d["x"] + d["width"] / 2) / width, stats["centre_x"], 0.04)
    assert_quantiles((d["y"] + d["height"] / 2) / height, stats["centre_y"], 0.03)
    fell_back = (d["width"] == stats["size"]) & (d["height"] == stats["size"])
    assert fell_back.mean() == pytest.approx(stats["fallback_rate"], abs=0.025)


def test_random_crop_distribution():
    stats = STATS["mx.image.random_crop"]
    d, _ = drawn(T.RandomCrop(stats["size"]), (*stats["image_hw"], 3))
    np.testing.assert_allclose(np.bincount(d["x"]), stats["x_counts"], atol=100)
    np.testing.assert_allclose(np.bincount(d["y"]), stats["y_counts"], atol=100)


def test_rates():
    for name in ("RandomFlipLeftRight", "RandomFlipTopBottom"):
        rate = drawn(T.registry[name]())[0]["flip"].mean()
        assert rate == pytest.approx(STATS[name]["flip_rate"], abs=0.03)
    assert drawn(T.RandomFlipLeftRight(0.1))[0]["flip"].mean() == pytest.approx(0.1, abs=0.02)
    _, applied = drawn(T.RandomApply([T.Rot90()], p=0.3))
    assert applied / STATS["draws"] == pytest.approx(STATS["RandomApply"]["rate"], abs=0.025)


def test_colour_distributions():
    for stats in STATS["RandomBrightness"]:
        amount = stats["brightness"]
        assert_quantiles(
            drawn(T.RandomBrightness(amount))[0]["factor"], stats["factor"], amount / 15
        )
    assert drawn(T.RandomColorJitter(1.5))[0]["brightness"].min() >= 0
    assert_quantiles(
        drawn(T.RandomHue(0.1))[0]["turns"] * 360, STATS["RandomHue"]["shift_degrees"], 2
    )
    black = np.zeros((STATS["draws"], 1, 1, 3), np.float32)
    offsets = T.Compose([T.RandomLighting(0.1)], seed=0, max_value=255)(black)[:, 0, 0]
    np.testing.assert_allclose(offsets.mean(0), STATS["RandomLighting"]["offset_mean"], atol=0.2)
    np.testing.assert_allclose(offsets.std(0), STATS["RandomLighting"]["offset_std"], atol=0.15)
