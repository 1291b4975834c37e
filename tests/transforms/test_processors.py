"""The loops choose their shuffles by processor, so one machine never runs them all unasked."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gluonaug import transforms as T

STEPS = {
    "exact turn": [T.Rot90(), T.FlipLeftRight()],
    "exact resize": [T.Resize((37, 53))],
    "exact blur": [T.GaussianBlur(sigma=1.5)],
    "large blur": [T.BoxBlur(21)],
    "exact table": [T.RandomEqualize(p=1)],
    "exact channels": [T.ChannelShuffle()],
    "bicubic warp": [T.RandomRotation((10, 20), interpolation="bicubic", border="reflect")],
    "colour": [T.RandomColorJitter(0.4, 0.4, 0.4, 0.1)],
    "warp": [T.RandomRotation((10, 20))],
}


def results():
    image = np.random.default_rng(0).integers(0, 256, (70, 90, 3), np.uint8)
    return {name: T.Compose(steps, seed=0)(image) for name, steps in STEPS.items()}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A folder with the results, and the loops as Arm objects, from a processor with no extras."""
    folder = tmp_path_factory.mktemp("plain")
    cpu = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(folder)}
    subprocess.run([sys.executable, __file__, folder], env=os.environ | cpu, check=True)
    return folder


def test_a_processor_without_extensions_gives_the_same_pixels(plain):
    with np.load(plain / "plain.npz") as theirs:
        for name, ours in results().items():
            # Floats may round apart, where only one side has a fused multiply-add.
            allowed = 0 if name.startswith("exact") else 1
            assert abs(ours.astype(int) - theirs[name]).max() <= allowed, name


def test_the_same_loops_compile_for_arm(plain):
    objects = [file.read_bytes() for file in plain.glob("*.o")]
    assert len(objects) >= len(STEPS)
    for code in objects:
        assert code[:4] == b"\x7fELF" and code[18] == 183  # ELF's number for AArch64.


def emit_for_arm(modules, folder):
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
    for number, code in enumerate(code for code in modules if "gluonaug" in code):
        assert "llvm.x86" not in code
        module = binding.parse_assembly(code)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        (folder / f"{number}.o").write_bytes(machine.emit_object(module))


if __name__ == "__main__":
    from numba.core.codegen import CPUCodeLibrary

    # The instructions are taken as the loops write them, before LLVM suits them to this processor.
    written, add = [], CPUCodeLibrary.add_ir_module
    CPUCodeLibrary.add_ir_module = lambda self, ir: (written.append(str(ir)), add(self, ir))
    np.savez(Path(sys.argv[1], "plain.npz"), **results())
    emit_for_arm(written, Path(sys.argv[1]))
