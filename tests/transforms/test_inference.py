"""What a pipeline can do is read from its plans, and holds from the first call on."""

import pickle

import numpy as np
import pytest
from folders import noise

from gluonaug import transforms as T
from gluonaug.transforms import support

BATCH = noise(0, (4, 24, 32, 3))


class RareResize(T.Transform, register=False):
    def draw(self, frame, draws):
        return {"applied": draws.chance(0.1)}

    def plan(self, frame, drawn):
        return T.Resample(16, 12, "bilinear") if drawn["applied"] else None


class VeryRareResize(RareResize, register=False):
    def draw(self, frame, draws):
        return {"applied": 0.5 < draws.unit() < 0.5005}


class StatedResize(VeryRareResize, register=False):
    def possible_sizes(self, frame):
        return [frame.size, (16, 12)]


class Mirror(T.Transform, register=False):
    def plan(self, frame, drawn):
        return T.Move.turn(frame, True, False)


class FlipChannels(T.Transform, register=False):
    def plan(self, frame, drawn):
        return T.Filter(lambda image: image[..., ::-1])


@pytest.mark.parametrize("step", [RareResize(), StatedResize()])
def test_a_drawn_size_gives_a_list_in_every_batch(step):
    pipe = T.Compose([step], seed=0)
    results = [pipe(list(BATCH), key=range(n, n + 4)) for n in range(0, 80, 4)]
    assert {type(result) for result in results} == {list}
    with pytest.raises(T.TransformError, match=r"Pass list\(batch\)"):
        T.Compose([step], seed=0)(BATCH, key=range(4))
    assert T.Compose([step, T.Resize(8)])(BATCH).shape == (4, 8, 8, 3)


def test_a_size_that_no_trial_found_is_an_error_and_never_a_list():
    pipe = T.Compose([VeryRareResize()], seed=0)
    key = next(key for key in range(10**5) if pipe(BATCH[0], key=key).shape != BATCH[0].shape)
    with pytest.raises(T.TransformError, match="possible_sizes"):
        pipe(list(BATCH[:2]), key=[key, key + 1])


@pytest.mark.parametrize(
    ("steps", "moves", "mirrors"),
    [
        ([FlipChannels(), T.RandomHue(0.1)], False, False),
        ([Mirror()], True, True),
        ([Mirror(), T.FlipTopBottom()], True, False),
        ([T.RandomApply([Mirror()], 0.001)], True, True),
        ([T.Transpose(p=0.01)], True, True),
        ([T.RandomRot90(), T.RandomRotation(30)], True, False),
        ([T.RandomSymmetry()], True, True),
        ([T.Pad(4, border="reflect")], True, True),
        ([T.Views([T.RandomFlipLeftRight()], 2)], True, True),
    ],
)
def test_the_plan_says_what_moves_and_mirrors(steps, moves, mirrors):
    assert support.motion(T.Compose(steps))[:2] == (moves, mirrors)


@pytest.mark.parametrize("step", [T.FlipLeftRight(), T.RandomFlipLeftRight()])
@pytest.mark.parametrize(
    ("data", "options"),
    [(BATCH, {"key": [1, 2]}), (BATCH[0], {"key": [1, 2]}), (BATCH[0], {"epoch": 0.5})],
)
def test_bad_keys_are_refused_cold_and_warm(step, data, options):
    pipe = T.Compose([step])
    for _ in range(2):
        with pytest.raises(T.TransformError, match=r"key|epoch"):
            pipe(data, **options)
        pipe(data)


@pytest.mark.parametrize("dtype", ["int32", "int8", "uint8", "float32", "bool"])
def test_a_pickled_record_equals_its_original(dtype):
    pipe = T.Compose([T.RandomFlipLeftRight()])
    for record in pipe.record(np.repeat(BATCH, 3, 0).astype(dtype))[1]:
        assert pickle.loads(pickle.dumps(record)) == record == T.Record.from_json(record.to_json())
