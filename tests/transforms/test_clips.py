"""A clip against its definition: each frame is what a call with the clip's key makes of it."""

import numpy as np
import pytest

from gluonaug import transforms as T

CLIPS = np.random.default_rng(0).integers(0, 256, (3, 4, 20, 24, 3), np.uint8)
KEYS = [7, "a", 9]


def seeded(*steps):
    return T.Compose(list(steps), seed=1)


def by_frame(pipe, clip, key):
    return [pipe(frame, key=key, epoch=2) for frame in clip]


@pytest.mark.parametrize(
    "pipe",
    [
        seeded(T.FlipLeftRight()),
        seeded(T.RandomResizedCrop(8), T.RandomFlipLeftRight(), T.RandomHue(0.2), T.ToTensor()),
        seeded(T.RandAugment(), T.RandomErasing(), np.sqrt),
    ],
)
def test_every_frame_has_the_draw_of_its_clip(pipe):
    expected = np.array([by_frame(pipe, *each) for each in zip(CLIPS, KEYS, strict=True)])
    for given, layout in [(CLIPS, "NTHWC"), (list(CLIPS), "nthwc"), (CLIPS, "THWC")]:
        assert np.array_equal(pipe(given, key=KEYS, epoch=2, layout=layout), expected)
    for clip in (CLIPS[1], list(CLIPS[1])):
        result, label = pipe(clip, 5, key="a", epoch=2, layout="THWC")
        assert np.array_equal(result, expected[1]) and label == 5
    out = np.empty_like(expected)
    assert pipe(CLIPS, key=KEYS, epoch=2, layout="NTHWC", out=out) is out
    assert np.array_equal(out, expected)


def test_without_keys_clips_differ_and_their_frames_agree():
    result = seeded(T.RandomCrop(8))(np.broadcast_to(CLIPS[0, 0], CLIPS.shape), layout="NTHWC")
    assert (result == result[:, :1]).all() and (result[0] != result[1]).any()


def test_clips_of_different_lengths_or_drawn_sizes_come_as_a_list():
    for pipe, clips in [
        (seeded(T.RandomCrop(8)), [CLIPS[0], CLIPS[1, :1], CLIPS[2, :3, :15]]),
        (seeded(T.ScaleJitter(scale=(0.5, 2))), list(CLIPS)),
    ]:
        results = pipe(clips, key=KEYS, epoch=2, layout="NTHWC")
        for result, clip, key in zip(results, clips, KEYS, strict=True):
            assert isinstance(result, np.ndarray)
            assert np.array_equal(result, by_frame(pipe, clip, key))


def test_a_view_of_a_clip_is_a_clip():
    pipe = seeded(T.Views({"a": [T.RandomCrop(8)], "b": [T.RandomCrop(4)]}, copies=2))
    result = pipe(CLIPS, key=KEYS, epoch=2, layout="NTHWC")
    assert result["b"].shape == (3, 2, 4, 4, 4, 3) and result["b"].flags.c_contiguous
    expected = np.stack([each["a"] for each in by_frame(pipe, CLIPS[2], 9)], axis=1)
    assert np.array_equal(result["a"][2], expected)
    assert np.array_equal(pipe(CLIPS[2], key=9, epoch=2, layout="THWC")["a"], expected)


def test_clips_mix_with_other_clips():
    pipe = seeded(T.RandomCrop(12), T.CutMix(3))
    clips, shares = pipe(CLIPS, [0, 1, 2], key=KEYS, layout="NTHWC")
    for time in range(4):
        frames, expected = pipe(CLIPS[:, time], [0, 1, 2], key=KEYS)
        assert np.array_equal(clips[:, time], frames) and np.array_equal(shares, expected)


def test_the_labels_of_frames_follow():
    pipe = seeded(T.RandomResizedCrop(8), T.RandomFlipLeftRight())
    samples = [T.Sample(frame, frame[..., 0], boxes=[[2, 2, 22, 18]]) for frame in CLIPS[0]]
    results = pipe(samples, key=7, epoch=2, layout="THWC")
    for result, expected in zip(results, by_frame(pipe, samples, 7), strict=True):
        assert np.array_equal(result.mask, expected.mask)
        assert np.array_equal(result.boxes, expected.boxes)


def test_tensors_with_channels_first():
    torch = pytest.importorskip("torch")
    pipe, planar = seeded(T.RandomCrop(8)), torch.from_numpy(CLIPS).permute(0, 1, 4, 2, 3)
    expected = pipe(CLIPS, key=KEYS, layout="NTHWC").transpose(0, 1, 4, 2, 3)
    assert torch.equal(pipe(planar, key=KEYS, layout="NTCHW"), torch.from_numpy(expected))


def test_mistakes_are_named():
    flip = seeded(T.RandomFlipLeftRight())
    sample = T.Sample(CLIPS[0, 0], boxes=[[0, 0, 4, 4]])
    for call, message in [
        (lambda: flip(CLIPS[0], layout="NTHWC"), "4 axes"),
        (lambda: flip(CLIPS[0, 0], layout="THWC"), "3 axes"),
        (lambda: flip(CLIPS, key=[1], layout="NTHWC"), "3 keys"),
        (lambda: flip([CLIPS[0, 0], CLIPS[0, 0, :9]], layout="THWC"), "one size"),
        (lambda: flip(CLIPS[:, :0], layout="NTHWC"), "one or more frames"),
        (lambda: flip(CLIPS[0], CLIPS[0, ..., 0], layout="THWC"), "would not move"),
        (lambda: flip.record(CLIPS[0], layout="THWC"), "one frame"),
        (lambda: T.RandomCropAroundMask(8)([sample] * 2, layout="THWC"), "each frame"),
    ]:
        with pytest.raises(T.TransformError, match=message):
            call()
    assert flip([], layout="NTHWC") == []
