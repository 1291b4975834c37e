"""`weights`, `repeats` and `subset`: what an epoch holds, and that every way to it agrees."""

import json
import sys
from collections import Counter

import numpy as np
import pytest
from class_folders import stream, training_pipeline, write_tree
from hypothesis import given
from hypothesis import strategies as st

from gluonaug import transforms as T
from gluonaug.pipelines import Loader, PipelineError, read_image

PIPE = training_pipeline()
FOLD = [20, 1, 3, 4, 7, 8, 9, 12, 15, 16, 17]
OPTIONS = [
    {"weights": "balanced"},
    {"weights": np.arange(22) % 4},
    {"repeats": 3},
    {"subset": FOLD},
    {"subset": FOLD * 2, "shuffle": False},
    {"subset": FOLD, "weights": "balanced", "repeats": 2, "rank": 1, "world_size": 2},
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    write_tree(folder := tmp_path_factory.mktemp("tree"))
    return folder


def numbered(count, **options):
    options.setdefault("labels", range(count))
    return Loader(np.zeros((count, 2, 2, 1), np.uint8), workers=0, **options)


@pytest.mark.parametrize("options", OPTIONS)
def test_the_stream_is_the_same_on_any_workers_with_any_cache_and_after_a_resume(
    root, tmp_path, options
):
    def loader(**more):
        return Loader(root, PIPE, 4, **options, **more)

    first = loader(workers=0)
    expected = stream([*first, *first])
    for workers in (0, 1, 2):
        for cache in (None, "memory", tmp_path):
            other = loader(workers=workers, cache=cache)
            assert stream([*other, *other]) == expected
    next(first.epoch(0))
    resumed = loader(workers=2, cache=tmp_path)
    resumed.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert stream([*resumed, *resumed]) == expected[1:]


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize("options", OPTIONS)
def test_dataset_and_sampler_give_that_stream_too(root, tmp_path, options):
    torch = pytest.importorskip("torch")
    from gluonaug.pipelines.torch import Dataset, Sampler

    loader = Loader(root, PIPE, 4, **options)
    expected = stream([*loader, *loader])
    for workers in (0, 1, 2) if sys.platform == "linux" else (0,):
        for cache in (None, tmp_path):
            dataset = Dataset(root, PIPE, cache=cache)
            sampler = Sampler(dataset, **options)
            batches = torch.utils.data.DataLoader(dataset, 4, sampler=sampler, num_workers=workers)
            assert stream([*batches, *batches]) == expected
    sampler.set_epoch(0, start=4)
    assert stream([*batches, *batches]) == expected[1:]


@pytest.mark.parametrize("options", OPTIONS[:5])
def test_each_further_copy_takes_the_next_key(root, options):
    paths, loader, seen = sorted(root.glob("*/*.jpg")), Loader(root, PIPE, **options), Counter()
    [(images, _)] = loader.epoch(1)
    for image, index in zip(images, loader.indices(1), strict=True):
        key = index + 22 * seen[index]
        assert np.array_equal(image, PIPE(read_image(paths[index]), key=key, epoch=1))
        seen[index] += 1
    assert len({image.tobytes() for image in images}) == len(images)


def test_weights_are_chances():
    loader = numbered(400, weights=np.repeat([0, 1, 3, 4], 100), batch_size=400)
    drawn = np.array([loader.indices(epoch) for epoch in range(50)])
    assert drawn.shape == (50, 400) and len(set(map(tuple, drawn))) == 50
    shares = np.bincount(drawn.ravel() // 100) / drawn.size
    assert shares[0] == 0 and np.allclose(shares, [0, 1 / 8, 3 / 8, 1 / 2], atol=0.012)
    in_order = numbered(9, weights=[1] * 9, shuffle=False).indices(0)
    assert in_order == sorted(numbered(9, weights=[1e308] * 9).indices(0))


@pytest.mark.parametrize("kind", [int, float, str, object])
def test_balanced_evens_out_the_classes_of_the_subset(kind):
    classes = np.repeat([5, 0, 9, 0], [10, 90, 300, 600])
    loader = numbered(1000, labels=classes.astype(kind), weights="balanced", subset=range(400))
    drawn = np.concatenate([loader.indices(epoch) for epoch in range(50)])
    assert drawn.max() < 400
    assert np.allclose(np.bincount(classes[drawn])[[0, 5, 9]] / len(drawn), 1 / 3, atol=0.012)


def test_the_orders_are_pinned():
    assert numbered(8, weights=range(8), seed=1).indices(2) == [6, 3, 7, 6, 7, 4, 7, 3]
    assert numbered(8, repeats=3, seed=1).indices(2) == [3, 3, 3, 2, 2, 2, 0, 0]


def test_repeats_keep_the_length_of_an_epoch_and_go_to_different_ranks():
    plain = numbered(12).indices(4)
    assert numbered(12, repeats=3).indices(4) == np.repeat(plain[:4], 3).tolist()
    for rank in range(3):
        assert numbered(12, repeats=3, rank=rank, world_size=3).indices(4) == plain[:4]
    assert numbered(3, repeats=2, shuffle=False).indices(0) == [0, 0, 1, 1, 2, 2]


@given(st.sets(st.integers(0, 29), min_size=1), st.integers(1, 4), st.integers(1, 3), st.booleans())
def test_ranks_share_out_one_sequence(rows, world_size, repeats, weighted):
    options = {"subset": rows, "repeats": repeats, "weights": "balanced" if weighted else None}
    whole = numbered(30, **options).indices(1)
    assert len(whole) == len(rows) and set(whole) <= rows
    assert weighted or repeats > 1 or set(whole) == rows
    for rank in range(world_size):
        loader = numbered(30, rank=rank, world_size=world_size, pad=False, **options)
        assert [n for _, labels in loader.epoch(1) for n in labels] == whole[rank::world_size]


def test_columns_of_a_shuffled_frame_count_by_position():
    frame = pytest.importorskip("pandas").DataFrame({"fold": [0, 1, 0, 1]}, index=[3, 0, 1, 2])
    assert numbered(4, subset=frame.fold == 1, shuffle=False).indices(0) == [1, 3]
    assert set(numbered(4, weights=frame.fold).indices(0)) <= {1, 3}


def test_tiles_go_with_their_image():
    images = [(np.zeros((4, 4 * tiles, 3), np.uint8), tiles) for tiles in (1, 2, 3)]
    [(_, labels)] = Loader(images, T.Tile(4, overlap=0), subset=[2, 0], shuffle=False)
    assert labels.tolist() == [3, 3, 3, 1]
    [(_, labels)] = Loader(images, T.Tile(4, overlap=0), weights=[0, 1, 0])
    assert labels.tolist() == [2] * 6


def test_a_skipped_batch_is_never_made_up_for_from_another_fold(root):
    files = ["missing.jpg", *sorted(root.glob("*/*.jpg"))[:5]]
    place = {"rank": 0, "world_size": 2, "shuffle": False, "on_error": "skip"}
    loader = Loader(files, PIPE, 1, labels=range(6), subset=[0, 3, 4, 5], **place)
    assert [labels.item() for _, labels in loader] == [3, 4]


@pytest.mark.parametrize("place", [{}, {"rank": 1, "world_size": 2}])
def test_an_epoch_that_is_skipped_whole_raises(tmp_path, place):
    files = [tmp_path / f"{number}.jpg" for number in range(5)]
    with pytest.raises(PipelineError, match=r"Every sample of epoch 0 was skipped.*\d\.jpg"):
        list(Loader(files, PIPE, 2, on_error="skip", **place))


def test_the_rest_of_an_epoch_may_be_skipped(root):
    loader = Loader([next(root.glob("*/*")), "missing.jpg"], PIPE, 1, False, on_error="skip")
    assert not list(loader.epoch(0, start=1))


@pytest.mark.parametrize("options", [{"weights": "balanced"}, {"repeats": 2}, {"subset": [1, 2]}])
def test_a_state_from_other_sampling_is_refused(options):
    [name], other = options, {"weights": range(4), "repeats": 3, "subset": [1, 3]}
    for one, two in [(options, {}), ({}, options), (options, {name: other[name]})]:
        with pytest.raises(PipelineError, match=name):
            numbered(4, **one).load_state_dict(numbered(4, **two).state_dict())
    assert name not in numbered(4).state_dict()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "even"}, '"balanced"'),
        ({"weights": [1, 2]}, "4 rows.*per class"),
        ({"weights": [1, 2, -1, 1]}, "-1 for row 2"),
        ({"weights": [1, np.nan, 1, 1]}, "nan for row 1"),
        ({"weights": [1, 0, 0, 1], "subset": [1, 2]}, "0 for every sample"),
        ({"weights": "balanced", "labels": None}, "one class for each image"),
        ({"weights": "balanced", "labels": [0.1, 0.2, 0.3, 1]}, "one class"),
        ({"weights": "balanced", "labels": [[1], [1, 2], [], [3]]}, "one class"),
        ({"weights": "balanced", "labels": np.eye(4)}, "one class"),
        ({"repeats": 0}, "repeats=0"),
        ({"subset": []}, "no sample"),
        ({"subset": [False] * 4}, "no sample"),
        ({"subset": [True, False]}, "each of the 4 rows"),
        ({"subset": 0.8}, "row numbers"),
        ({"subset": [4]}, "holds 4.*0 to 3"),
        ({"subset": [-1]}, "holds -1"),
        ({"subset": [1], "drop_last": True, "batch_size": 2}, "no batch"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(PipelineError, match=message):
        numbered(4, **options)
