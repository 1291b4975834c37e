"""The `p` that steps share."""

import numpy as np
import pytest
from folders import noise
from step_examples import STEPS, examples

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.transforms.plan.step import SHARED_P

BATCH = noise(0, (400, 8, 8, 3))
KEYS = range(len(BATCH))
ALWAYS = {
    "Cast",
    "ChannelsFirst",
    "ToFloat",
    "ToTensor",
    "Normalize",
    "FiveCrop",
    "TenCrop",
    "Tile",
    "Views",
}


def test_every_step_has_a_p_unless_it_changes_the_type_or_the_views():
    assert {name for name, cls in STEPS.items() if "p" not in cls.parameters()} == ALWAYS


@pytest.mark.parametrize("name", sorted(ALWAYS))
def test_the_others_say_why(name):
    with pytest.raises(T.SpecError, match="always runs"):
        examples(name)[0].replace(p=0.5)
    with pytest.raises(T.SpecError, match="takes no p"):
        T.Compose([examples(name)[0]], p=0.5)


@pytest.mark.parametrize("p", [0, 0.3, 1])
def test_a_step_runs_with_that_probability(p):
    results = T.Compose([T.Invert(p=p)], seed=0)(BATCH, key=KEYS)
    ran = (results == 255 - BATCH).all(axis=(1, 2, 3))
    assert np.array_equal(results[~ran], BATCH[~ran]) and abs(ran.mean() - p) < 0.06


def test_it_shifts_no_draw():
    def drawn(**p):
        steps = [T.RandomHue(0.1), T.RandomHue(0.2, **p), T.RandomHue(0.3), T.RandomRoll()]
        return [record.drawn for record in T.Compose(steps, seed=0).record(BATCH, key=KEYS)[1]]

    always, sometimes = drawn(), drawn(p=0.5)
    assert drawn(p=1) == always and {len(each) for each in sometimes} == {3, 4}
    for ours, theirs in zip(sometimes, always, strict=True):
        assert ours in (theirs, [theirs[0], *theirs[2:]])


def test_whether_it_runs_is_independent_of_what_it_draws():
    records = T.Compose([T.RandomBrightness(0.5, p=0.5)], seed=0).record(BATCH, key=KEYS)[1]
    drawn = [
        v for record in records for step in record.drawn for v in step["RandomBrightness"].values()
    ]
    assert abs(np.mean(drawn) - 1) < 0.06 and np.ptp(drawn) > 0.9


def test_a_compose_runs_whole_or_not_at_all():
    pipe = T.Compose([T.Compose([T.Invert(), T.FlipLeftRight()], p=0.5)], seed=0)
    assert {len(record.drawn) for record in pipe.record(BATCH)[1]} == {0, 2}


def test_it_is_given_by_name_and_an_own_p_keeps_its_place():
    class Own(T.Transform, register=False):
        p: T.Probability = 0.25
        level: T.Number = 0

        def plan(self, frame, drawn):
            return T.Shade.linear(frame, [self.p] * 3)

    assert T.RandomFlipLeftRight(0.2).p == 0.2 and Own(0.5, 3).level == 3
    assert Own.parameters()["p"] is not SHARED_P
    assert (Own()(np.full((40, 2, 2, 3), 100, np.uint8)) == 25).all()
    with pytest.raises(T.SpecError):
        T.Invert(0.5)


def test_it_is_stored_and_makes_a_pipeline_random():
    pipe = pipelines.loads("transforms: [GaussianBlur: {sigma: 1.0, p: 0.3}]")
    assert pipe[0] == T.GaussianBlur(sigma=1.0, p=0.3) and pipe.is_random
    assert pipelines.loads(pipelines.dump(pipe))[0] == pipe[0]
    assert not T.Compose([T.GaussianBlur(sigma=1.0)]).is_random


def test_a_resize_by_chance_gives_a_list():
    assert type(T.Resize(4, p=0.01)(list(BATCH[:3]))) is list
