"""WebDataset tars as input and output."""

import io
import tarfile

import numpy as np
import pytest
from folders import (
    contents,
    decoded,
    encoded,
    make_images,
    manifest,
    noise,
    random_pipe,
    read_tar,
    write_tar,
)

from gluonaug import transforms as T
from gluonaug.pipelines import PipelineError, convert, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def samples(count):
    return {
        f"x/{number}{field}": data
        for number in range(count)
        for field, data in ((".cls", b"%d" % number), (".png", encoded(noise(number))))
    }


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize(("name", "mode"), [("a.tar", "w"), ("a.tar.gz", "w:gz")])
def test_a_tar_gives_a_tar_with_each_copy_beside_its_label(tmp_path, out, name, mode):
    write_tar(tmp_path / "in" / name, samples(2), mode)
    assert run(random_pipe(), tmp_path / "in", out, copies=2).written == 1
    members = read_tar(out / "a.tar")
    keys = ["x/0_0", "x/0_1", "x/1_0", "x/1_1"]
    assert list(members) == [key + field for key in keys for field in (".cls", ".png")]
    assert members["x/1_1.cls"] == b"1"
    (row,) = manifest(out)[1]
    for member in row["members"]:
        expected = random_pipe()(noise(int(member["name"][2])), key=member["key"])
        np.testing.assert_array_equal(decoded(members[member["name"]]), expected)
    assert run(random_pipe(), tmp_path / "in", out, copies=2).up_to_date == 1
    assert run(random_pipe(), tmp_path / "in", out, copies=3).written == 1
    assert len(read_tar(out / "a.tar")) == 12


def test_unpacking_gives_the_same_members_as_files(tmp_path, out):
    tar = write_tar(tmp_path / "a.tar", samples(3))
    run(random_pipe(), tar, tmp_path / "packed")
    run(random_pipe(), tar, out, unpack=True)
    expected = {f"a/{name}": data for name, data in read_tar(tmp_path / "packed/a.tar").items()}
    assert contents(out) == expected
    assert run(random_pipe(), tar, out, unpack=True).written == 0
    (out / "a/x/0.cls").unlink()
    assert run(random_pipe(), tar, out, unpack=True).ok and contents(out) == expected


def test_packing_gives_the_same_images_as_a_folder(tmp_path, out):
    src = make_images(tmp_path / "in", [*(f"c/{n}.png" for n in range(6)), "v1.2.png"])
    run(random_pipe(), src, tmp_path / "loose")
    assert run(random_pipe(), src, out, pack=3).written == 3
    members = {k: v for name in contents(out) for k, v in read_tar(out / name).items()}
    members["v1.2.png"] = members.pop("v1%2E2.png")
    assert members == contents(tmp_path / "loose")
    for number in range(2):
        run(random_pipe(), src, tmp_path / "shards", pack=3, shard=(number, 2))
    assert contents(tmp_path / "shards") == contents(out)
    make_images(src, ["c/0.png"], seed=20)
    assert run(random_pipe(), src, out, pack=3).written == 1
    with pytest.raises(PipelineError, match="loose images"):
        convert(out, tmp_path / "again", pack=2)


def test_a_mask_moves_with_its_image_and_an_embedding_is_copied(tmp_path, out):
    image, embedding = noise(0), io.BytesIO()
    np.save(embedding, np.arange(5.0))
    mask = (image[..., 0] > 127).astype(np.uint8) * 7
    fields = {"0.png": encoded(image), "0.seg.png": encoded(mask), "0.npy": embedding.getvalue()}
    tar = write_tar(tmp_path / "a.tar", fields)
    run(T.Compose([random_pipe(None), T.Resize(32, interpolation="nearest")], seed=1), tar, out)
    members = read_tar(out / "a.tar")
    assert members["0.npy"] == fields["0.npy"]
    expected = (decoded(members["0.png"])[..., 0] > 127) * 7
    np.testing.assert_array_equal(decoded(members["0.seg.png"]), expected)


@pytest.mark.parametrize("unpack", [False, True])
def test_no_member_lands_outside_the_output(tmp_path, unpack):
    names = ["../../up.png", f"{tmp_path}/absolute.png", "a/../../../b.png", "..\\c.png"]
    tar = write_tar(tmp_path / "in/a.tar", dict.fromkeys([*names, "./ok.png"], encoded(noise(0))))
    with tarfile.open(tar, "a") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
    summary = convert(tar, tmp_path / "deep/out", unpack=unpack)
    assert len(summary.failures) == 5
    made = {name for name in contents(tmp_path) if "gluonaug" not in name} - {"in/a.tar"}
    assert made == {"deep/out/a/ok.png" if unpack else "deep/out/a.tar"}
    assert unpack or list(read_tar(tmp_path / "deep/out/a.tar")) == ["ok.png"]


def test_members_with_one_name_are_all_kept(tmp_path, out):
    names = ["a.png", "a.png", "A.png", "b.png", "b.bmp"]
    tar = write_tar(tmp_path / "a.tar", [(name, encoded(noise(i))) for i, name in enumerate(names)])
    assert convert(tar, out, format="png", unpack=True).ok
    assert len(set(contents(out).values())) == len({name.lower() for name in contents(out)}) == 5


def test_a_bad_member_is_named_on_every_run_and_its_sample_left_out(tmp_path, out):
    tar = write_tar(tmp_path / "a.tar", samples(3) | {"x/1.png": b"junk"})
    for _ in range(2):
        (failure,) = convert(tar, out).failures
        assert "a.tar/x/1.png" in failure.message
    assert list(read_tar(out / "a.tar")) == ["x/0.cls", "x/0.png", "x/2.cls", "x/2.png"]


@pytest.mark.parametrize("length", [0, 100, 1024, 1100, 2000])
def test_a_truncated_tar_is_a_failure_and_leaves_nothing(tmp_path, out, length):
    tar = write_tar(tmp_path / "a.tar", samples(3))
    tar.write_bytes(tar.read_bytes()[:length])
    (failure,) = convert(tar, out).failures
    assert "truncated" in failure.message and not contents(out)
