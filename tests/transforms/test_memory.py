import numpy as np

from gluonaug import transforms as T


def test_a_large_result_is_never_reused_while_any_view_of_it_lives():
    step, image = T.FlipLeftRight(), np.ones((2048, 2048, 1), np.uint8)
    views = [step(image * n)[5:, ::2].T for n in range(6)]
    views += [memoryview(step(image * 6))]
    for _ in range(6):
        step(image * 99)
    assert [np.unique(view).tolist() for view in views] == [[n] for n in range(7)]


def test_a_dropped_result_lends_its_memory_to_the_next():
    step, image = T.FlipLeftRight(), np.ones((2048, 2048, 1), np.uint8)
    assert len({step(image).ctypes.data for _ in range(5)}) == 1
