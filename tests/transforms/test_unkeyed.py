"""Draws without a key, at home and in other processes."""

import copy
import multiprocessing
import pickle
from unittest import mock

import numpy as np
import pytest
from unkeyed import crop, drawn, in_workers

METHODS = [m for m in ("fork", "spawn") if m in multiprocessing.get_all_start_methods()]


@pytest.mark.parametrize("method", METHODS)
def test_twins_agree_in_workers_and_a_second_build_repeats_the_first(method):
    def two_epochs():
        pipes = [crop(1), crop(1), crop(None)]
        pipes += [copy.deepcopy(pipes[0]), copy.deepcopy(pipes[2])]
        return np.array([drawn(pipes), *in_workers(method, pipes), *in_workers(method, pipes)])

    first, second = two_epochs(), two_epochs()
    image, target, unseeded, copied, unseeded_copy = first.swapaxes(0, 1)
    assert np.array_equal(image, target) and np.array_equal(image, copied)
    assert len(set(map(tuple, [*image, *unseeded, *unseeded_copy]))) == 3 * 5
    assert np.array_equal(second[:, 0], image) and (second[:, 2] != unseeded).any(axis=1).all()


@pytest.mark.parametrize("method", METHODS)
def test_pipelines_that_are_built_first_and_used_in_turn_draw_alike(method):
    first, second, other = [crop(1)], [crop(1)], [crop(2)]
    epochs = [in_workers(method, pipes) for pipes in (first, other, first, second, second)]
    assert np.array_equal(epochs[0], epochs[3]) and np.array_equal(epochs[2], epochs[4])
    assert len({tuple(draws[0]) for epoch in epochs for draws in epoch}) == 3 * 2


@pytest.mark.skipif("fork" not in METHODS, reason="needs fork")
def test_twins_agree_and_never_repeat_however_workers_come_by_them():
    image, target = crop(1), crop(1)
    in_workers("fork", [image])
    both = in_workers("fork", [image, target])
    with mock.patch("unkeyed.INHERITED", [target]):
        one = in_workers("fork", [image])
    with mock.patch("unkeyed.INHERITED", [image, target]):
        neither = in_workers("fork", [crop(2)])
    draws = np.array([each[-2:] for each in (*both, *one, *neither)])
    assert np.array_equal(draws[:, 0], draws[:, 1]) and len(set(map(tuple, draws[:, 0]))) == 6


@pytest.mark.parametrize("method", METHODS)
def test_copies_that_a_pool_sends_with_each_task_go_on_counting(method):
    pipes = [crop(1), crop(1), crop(None)]
    pipes.append(copy.deepcopy(pipes[0]))
    with multiprocessing.get_context(method).Pool(2) as pool:
        draws = np.array([drawn(pipes), *pool.map(drawn, [pipes] * 8, chunksize=1)])
    assert np.array_equal(draws[:, 0], draws[:, 1]) and np.array_equal(draws[:, 0], draws[:, 3])
    assert len(set(map(tuple, [*draws[:, 0], *draws[:, 2]]))) == 2 * 9


@pytest.mark.skipif("fork" not in METHODS, reason="needs fork")
def test_pipelines_that_workers_build_for_themselves_differ():
    assert len({tuple(draws[0]) for _ in range(2) for draws in in_workers("fork", None)}) == 4


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda pipe: pickle.loads(pickle.dumps(pipe))])
def test_a_copy_of_an_unseeded_pipeline_shares_only_its_keyed_draws(copied):
    pipes = [original := crop(None), copied(original), copied(original)]
    assert len(set(map(tuple, drawn(pipes)))) == 3
    assert len(set(map(tuple, drawn(pipes, key=4)))) == 1
