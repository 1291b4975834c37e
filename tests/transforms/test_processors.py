"""The loops choose their shuffles by processor, so one machine never runs them all unasked."""

import os
import subprocess
import sys

import numpy as np

from gluonaug import transforms as T

STEPS = {
    "exact turn": [T.Rot90(), T.FlipLeftRight()],
    "exact resize": [T.Resize((37, 53))],
    "colour": [T.RandomColorJitter(0.4, 0.4, 0.4, 0.1)],
    "warp": [T.RandomRotation((10, 20))],
}


def results():
    image = np.random.default_rng(0).integers(0, 256, (70, 90, 3), np.uint8)
    return {name: T.Compose(steps, seed=0)(image) for name, steps in STEPS.items()}


def test_a_processor_without_extensions_gives_the_same_pixels(tmp_path):
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, __file__, tmp_path / "plain.npz"], env=plain, check=True)
    with np.load(tmp_path / "plain.npz") as theirs:
        for name, ours in results().items():
            # Floats may round apart, where only one side has a fused multiply-add.
            allowed = 0 if name.startswith("exact") else 1
            assert abs(ours.astype(int) - theirs[name]).max() <= allowed, name


if __name__ == "__main__":
    np.savez(sys.argv[1], **results())
