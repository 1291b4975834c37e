"""NaN marks a missing value: it stays where it is, and spoils no statistics."""

import pickle

import numpy as np
import pytest

from gluonaug import pipelines
from gluonaug import transforms as T

IMAGE = np.random.default_rng(0).uniform(0.2, 0.7, (48, 64, 3)).astype(np.float32)
HOLED = IMAGE.copy()
HOLED[5, 7] = np.nan


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "step",
    [T.AdjustContrast(1.5), T.RandomContrast(0.5), T.AutoContrast(), T.Equalize(), T.CLAHE()],
    ids=repr,
)
def test_statistics_leave_nan_out(step, dtype):
    pipe = T.Compose([step], seed=0)
    result, whole = pipe(HOLED.astype(dtype), key=1), pipe(IMAGE.astype(dtype), key=1)
    assert np.array_equal(np.isnan(result), np.isnan(HOLED))
    assert np.nanmean(abs(result - whole)) < 2e-3


def test_contrast_is_about_the_mean_of_the_rest():
    gray = HOLED[..., 0]
    expected = (gray - np.nanmean(gray)) * 1.5 + np.nanmean(gray)
    assert np.allclose(T.AdjustContrast(1.5)(gray), expected, atol=1e-6, equal_nan=True)


@pytest.mark.parametrize(
    "step",
    [
        T.Pad(3),
        T.Letterbox(80),
        T.Rotate(30),
        T.Rotate(30, interpolation="nearest"),
        T.Rotate(30, interpolation="bicubic"),
        T.RandomPerspective(p=1),
        T.Tile(80),
    ],
    ids=repr,
)
def test_nan_can_be_the_fill(step):
    filled = T.Compose([step.replace(fill=np.nan)], seed=0)
    zeros, ones = (T.Compose([step.replace(fill=v)], seed=0)(IMAGE, key=1) for v in (0, 1))
    result, record = filled.record(IMAGE, key=1)
    # NaN also takes the pixels that give the fill a weight of almost nothing.
    assert np.isnan(result[zeros != ones]).all() and np.isnan(result[zeros == ones]).mean() < 0.02
    assert np.allclose(result[~np.isnan(result)], zeros[~np.isnan(result)], atol=1e-6)
    assert pickle.loads(pickle.dumps(filled)) == filled
    assert pipelines.loads(pipelines.dump(filled))[0] == filled[0]
    [record] = record if isinstance(record, list) else [record]
    assert T.Record.from_json(record.to_json()) == record


def test_integers_refuse_it():
    with pytest.raises(T.TransformError, match="needs floats"):
        T.Pad(1, fill=np.nan)(np.zeros((4, 4), np.uint8))
