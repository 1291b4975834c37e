"""`run` and `convert` on ordinary folders: what is written, and under which names."""

import os
import posixpath

import numpy as np
import pytest
from folders import (
    MANIFEST,
    contents,
    decoded,
    encoded,
    make_images,
    manifest,
    noise,
    random_pipe,
    write_tar,
)
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageFilter

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines import PipelineError, convert, run
from gluonaug.pipelines.runner import Watcher
from gluonaug.pipelines.runner.naming import Namer, copy_tag, fold, split_suffix

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def src(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def test_outputs_mirror_the_tree_and_follow_from_their_keys(src, out):
    make_images(src, ["a.png", "x/y/b.png"])
    summary = run(random_pipe(), src, out, copies=2)
    assert (summary.written, summary.ok, summary.seed) == (4, True, 7)
    assert sorted(contents(out)) == ["a_0.png", "a_1.png", "x/y/b_0.png", "x/y/b_1.png"]
    (job,), rows = manifest(out)
    assert (job["version"], job["seed"]) == (1, 7)
    for row in rows:
        pipe = T.from_spec(job["config"]).replace(seed=job["seed"])
        expected, record = pipe.record(decoded((src / row["source"]).read_bytes()), key=row["key"])
        np.testing.assert_array_equal(decoded((out / row["output"]).read_bytes()), expected)
        assert row["drawn"] == record.drawn
    assert len(set(contents(out).values())) == 4


def test_bytes_depend_neither_on_workers_nor_on_other_files(src, tmp_path):
    make_images(src, 12)
    for workers in (1, 3):
        run(random_pipe(), src, tmp_path / str(workers), workers=workers, copies=2)
    assert contents(tmp_path / "1") == contents(tmp_path / "3")
    assert (tmp_path / "1" / MANIFEST).read_bytes() == (tmp_path / "3" / MANIFEST).read_bytes()
    make_images(src, ["0/0000a.png"], seed=99)
    run(random_pipe(), src, tmp_path / "more", copies=2)
    assert contents(tmp_path / "1").items() < contents(tmp_path / "more").items()


def test_a_copy_of_a_jpeg_is_the_same_alone_or_among_others(src, tmp_path):
    make_images(src, ["a.jpg"], shape=(600, 800, 3))
    pipe = T.Compose([T.RandomResizedCrop(32)], seed=1)
    run(pipe, src, tmp_path / "one")
    run(pipe, src, tmp_path / "many", copies=6)
    assert contents(tmp_path / "one")["a.jpg"] == contents(tmp_path / "many")["a_0.jpg"]


def test_bad_files_are_named_and_the_rest_are_done(src, out):
    make_images(src, ["good.png", "whole.jpg", ".hidden.png", "._good.png", ".git/x.png"])
    (src / "cut.jpg").write_bytes((src / "whole.jpg").read_bytes()[:-200])
    (src / "empty.png").touch()
    (src / "text.webp").write_text("hello")
    (src / "notes.txt").write_text("hello")
    (src / "gone.png").symlink_to("nowhere")
    os.mkfifo(src / "pipe.png")
    with pytest.warns(UserWarning, match="cut.jpg"):
        summary = convert(src, out)
    failed = ["cut.jpg", "empty.png", "gone.png", "pipe.png", "text.webp"]
    assert sorted(failure.source for failure in summary.failures) == failed
    assert all(f.message.startswith(f"{src}/{f.source}: ") for f in summary.failures)
    assert summary.skipped == {"hidden": 3, ".txt": 1}
    assert sorted(contents(out)) == ["good.png", "whole.jpg"]


def test_a_step_that_refuses_one_image_names_it(src, out):
    make_images(src, ["big.png"])
    make_images(src, ["small.png"], shape=(8, 8, 3))
    (failure,) = run(random_pipe(), src, out).failures
    assert "small.png" in failure.message and "if_smaller" in failure.message
    assert list(contents(out)) == ["big.png"]


def test_content_decides_the_format(src, out):
    (src / "really_png.jpg").write_bytes(encoded(noise(0)))
    (src / "IMG_1").write_bytes(encoded(noise(1)))
    (src / "README").write_text("no picture")
    make_images(src, ["upper.JPEG"])
    assert convert(src, out).skipped == {"no extension": 1}
    assert sorted(contents(out)) == ["IMG_1.png", "really_png.png", "upper.JPEG"]


@pytest.mark.parametrize("format", [None, "jpeg"])
def test_tensors_are_saved_as_arrays(src, out, format):
    make_images(src, ["a.png"])
    summary = run(T.Compose([T.ToTensor()]), src, out, format=format)
    np.testing.assert_allclose(np.load(out / "a.npy"), noise(0).transpose(2, 0, 1) / 255, 1e-6)
    assert bool(summary.notes) == bool(format)


def test_float_and_deep_pictures_keep_their_values(src, out):
    floats = np.random.default_rng(0).random((8, 9, 3), np.float32)
    deep = (floats * 65535).astype(np.uint16)
    pipelines.write_image(src / "float.tif", floats)
    pipelines.write_image(src / "deep.png", deep)
    run(T.FlipLeftRight(), src, out)
    np.testing.assert_array_equal(pipelines.read_image(out / "float.tif"), floats[:, ::-1])
    np.testing.assert_array_equal(pipelines.read_image(out / "deep.png"), deep[:, ::-1])


def test_a_palette_keeps_its_indices_unless_it_is_resampled(src, tmp_path):
    indices = noise(0)[..., 0] % 5
    picture = Image.fromarray(indices)
    picture.putpalette(noise(1, (5, 3)).tobytes())
    picture.save(src / "a.png")
    convert(src, tmp_path / "same", max_size=100)
    with Image.open(tmp_path / "same/a.png") as same:
        np.testing.assert_array_equal(same, indices)
        np.testing.assert_array_equal(same.convert("RGB"), picture.convert("RGB"))
    convert(src, tmp_path / "small", max_size=16)
    assert decoded(contents(tmp_path / "small")["a.png"]).shape == (12, 16, 3)


def test_several_views_become_several_files(src, out):
    run(T.FiveCrop(8), make_images(src, ["a.png"]), out)
    names = ["a.png", *(f"a_crop{number}.png" for number in range(2, 6))]
    np.testing.assert_array_equal(
        [decoded(contents(out)[name]) for name in names], T.FiveCrop(8)(noise(0))
    )


def test_convert_shrinks_but_never_enlarges(src, out):
    make_images(src, ["wide.png"], shape=(50, 200, 3))
    make_images(src, ["small.png"], shape=(10, 20, 3))
    convert(src, out, format="webp", max_size=100, quality=85)
    sizes = {name: decoded(data).shape[:2] for name, data in contents(out).items()}
    assert sizes == {"wide.webp": (25, 100), "small.webp": (10, 20)}


def test_alpha_leaves_no_dark_rim_and_is_flattened_on_the_background(src, tmp_path):
    shape = np.zeros((64, 64, 4), np.uint8)
    shape[13:51, 13:51] = 255
    (src / "a.png").write_bytes(encoded(shape))
    convert(src, tmp_path / "png", max_size=20)
    small = decoded(contents(tmp_path / "png")["a.png"])
    assert small[small[..., 3] > 0][:, :3].min() >= 254
    convert(src, tmp_path / "jpg", format="jpeg", background="#ff0000")
    np.testing.assert_allclose(
        decoded(contents(tmp_path / "jpg")["a.jpg"])[0, 0], [255, 0, 0], 0, 3
    )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(src, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    (src / "a.jpg").write_bytes(encoded(noise(0), "JPEG", exif=exif))
    convert(src, tmp_path / "once", format="png")
    convert(tmp_path / "once", tmp_path / "twice")
    twice = decoded(contents(tmp_path / "twice")["a.png"])
    np.testing.assert_array_equal(twice, pipelines.read_image(src / "a.jpg"))
    assert Image.open(tmp_path / "twice/a.png").getexif().get(0x0112, 1) == 1


@pytest.mark.parametrize("keep", [None, True])
def test_copyright_and_profile_are_kept_and_location_only_on_request(src, out, keep):
    exif = Image.Exif()
    exif[0x8298] = "Somebody"
    exif.get_ifd(0x8825)[1] = "N"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (src / "a.jpg").write_bytes(encoded(noise(0), "JPEG", exif=exif, icc_profile=profile))
    convert(src, out, max_size=16, keep_location=keep)
    with Image.open(out / "a.jpg") as result:
        assert result.getexif()[0x8298] == "Somebody"
        assert bool(result.getexif().get_ifd(0x8825)) == bool(keep)
        assert result.info["icc_profile"] == profile


def test_reduced_decoding_stays_close_and_can_be_switched_off(src, tmp_path):
    smooth = Image.fromarray(noise(0, (90, 120, 3))).resize((1601, 1203), Image.BICUBIC)
    smooth.filter(ImageFilter.SHARPEN).save(src / "a.jpg", quality=92)
    convert(src, tmp_path / "fast", format="png", max_size=200)
    convert(src, tmp_path / "full", format="png", max_size=200, full_decode=True)
    fast, full = (decoded(contents(tmp_path / name)["a.png"]) for name in ("fast", "full"))
    np.testing.assert_array_equal(full, T.ResizeToFit(200)(pipelines.read_image(src / "a.jpg")))
    error = np.mean((fast.astype(float) - full) ** 2)
    assert error > 0 and 10 * np.log10(255**2 / error) > 45


def test_every_page_is_written_unless_told_otherwise(src, tmp_path):
    pages = [Image.fromarray(noise(number, (10 + number, 12, 3))) for number in range(3)]
    pages[0].save(src / "scan.tif", save_all=True, append_images=pages[1:])
    convert(src, tmp_path / "all", format="png")
    names = ["scan.png", "scan_frame002.png", "scan_frame003.png"]
    for name, page in zip(names, pages, strict=True):
        np.testing.assert_array_equal(decoded(contents(tmp_path / "all")[name]), page)
    (tmp_path / "all" / names[2]).unlink()
    assert convert(src, tmp_path / "all", format="png").written == 3
    assert sorted(contents(tmp_path / "all")) == names
    convert(src, tmp_path / "first", first_frame=True)
    assert list(contents(tmp_path / "first")) == ["scan.tif"]


def test_colliding_sources_are_all_written(src, out):
    names = ["a.png", "a.bmp", "b.png", "B.bmp", "c.png", "C.png", "x/d.png", "y/d.png"]
    make_images(src, names)
    assert convert(src, out, format="webp").ok
    outputs = {row["source"]: row["output"] for row in manifest(out)[1]}
    assert len({output.lower() for output in outputs.values()}) == len(names)
    assert [outputs[name] for name in names[:4]] == [f"{name}.webp" for name in names[:4]]
    assert outputs["x/d.png"] == "x/d.webp"
    for number, name in enumerate(names):  # lossless, as the sources are
        np.testing.assert_array_equal(decoded(contents(out)[outputs[name]]), noise(number))


def test_sources_that_keep_their_formats_keep_their_names(src, out):
    make_images(src, ["a.png", "a.jpg"])
    convert(src, out)
    assert sorted(contents(out)) == ["a.jpg", "a.png"]


@pytest.mark.parametrize("format", ["webp", "jpeg"])
def test_a_name_in_the_manifest_never_changes(src, out, format):
    make_images(src, ["a.png"])
    convert(src, out, format=format)
    before = contents(out)
    make_images(src, ["a.jpg"], seed=5)
    assert convert(src, out, format=format).written == 1
    assert before.items() < contents(out).items()
    names = {row["source"]: row["output"] for row in manifest(out)[1]}
    assert convert(src, out, format=format, quality=50).written == 2
    assert {row["source"]: row["output"] for row in manifest(out)[1]} == names


@given(
    st.lists(st.lists(st.sampled_from(["a", "A", ".png", ".jpg", ".JPG", "_0", "_1"]), max_size=3)),
    st.integers(1, 2),
    st.randoms(use_true_random=False),
)
def test_no_two_outputs_share_a_name(pieces, copies, random):
    sources = sorted({"a" + "".join(piece) for piece in pieces})
    namer = Namer(sources, lambda stem, source: (), None, has_originals=False)
    names = [
        fold(
            namer.name(source, copy_tag(copy, range(copies))).with_suffix(
                random.choice([".png", ".jpg"])
            )
        )
        for source in sources
        for copy in range(copies)
    ]
    assert len(set(names)) == len(names)


def test_odd_names_survive(src, out):
    names = ["new\nline.png", "é [red] %.png", os.fsdecode(b"\xff.png"), "n" * 251 + ".png"]
    make_images(src, names)
    assert run(random_pipe(), src, out).ok
    assert sorted(contents(out)) == sorted(names)
    assert run(random_pipe(), src, out).up_to_date == len(names)


def test_input_may_be_a_file_or_a_glob(src, tmp_path):
    make_images(src, ["a.png", "b.jpg", "x/c.png", "x/y/d.png", "trip [2024]/e.png"])
    cases = {
        "x/c.png": ["c.png"],
        "*.png": ["a.png"],
        "*/c.*": ["x/c.png"],
        "x/**/*.png": ["c.png", "y/d.png"],
        "trip [2024]": ["e.png"],
        "trip [2024]/*.png": ["e.png"],
    }
    for number, (pattern, expected) in enumerate(cases.items()):
        convert(src / pattern, tmp_path / str(number))
        assert sorted(contents(tmp_path / str(number))) == expected


def test_symlink_loops_end_and_other_links_are_followed(src, out, tmp_path):
    make_images(src, ["x/a.png"])
    make_images(tmp_path / "elsewhere", ["b.png"])
    for name, target in {"x/up": src, "x/self": "self", "top": tmp_path}.items():
        (src / name).symlink_to(target)
    (src / "linked").symlink_to(tmp_path / "elsewhere")
    assert convert(src, out).ok
    assert sorted(contents(out)) == ["linked/b.png", "x/a.png"]


def test_an_output_inside_the_input_is_not_read_back(src):
    make_images(src, ["a.png"])
    for _ in range(2):
        assert convert(src, src / "small").ok
    assert sorted(contents(src / "small")) == ["a.png"]


def test_converting_in_place_adds_files_once(src):
    make_images(src, ["a.png", "b.jpg"])
    originals = contents(src)
    for written in (2, 0):
        assert convert(src, src, format="webp").written == written
    assert sorted(contents(src)) == ["a.png", "a.webp", "b.jpg", "b.webp"]
    assert originals.items() < contents(src).items()


@pytest.mark.parametrize("route", ["same", "parent", "linked folder", "linked file"])
def test_an_input_is_never_replaced(src, out, route):
    make_images(src, ["in/a.png", "a.png"])
    if route == "linked folder":
        out.mkdir()
        (out / "in").symlink_to(src / "in")
    if route == "linked file":
        make_images(out, ["b.png"])
        (src / "b.png").symlink_to(out / "b.png")
    originals = contents(src)
    target = {"same": src, "parent": src.parent}.get(route, out)
    summary = run(random_pipe(), src, target, overwrite=True)
    assert summary.failures and "is an input" in summary.failures[0].message
    assert contents(src) == originals


def test_other_files_are_replaced_only_on_request(src, out):
    make_images(src, ["a.png", "b.png"])
    make_images(out, ["a.png"], seed=9)
    theirs = contents(out)["a.png"]
    (failure,) = convert(src, out).failures
    assert "--overwrite" in failure.message and contents(out)["a.png"] == theirs
    assert convert(src, out, overwrite=True).written == 1
    np.testing.assert_array_equal(decoded(contents(out)["a.png"]), noise(0))


def test_another_folder_does_not_replace_the_first_ones_outputs(src, out, tmp_path):
    convert(make_images(src, ["a.png"]), out)
    first = contents(out)
    assert not convert(make_images(tmp_path / "other", ["a.png"], seed=3), out).ok
    assert contents(out) == first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "jpgg"}, "jpeg"),
        ({"quality": 0}, "quality"),
        ({"workers": 0}, "workers"),
        ({"max_size": -1}, "max_size"),
        ({"copies": 0}, "copies"),
        ({"background": "blurple"}, "blurple"),
        ({"shard": "3/3"}, "I/N"),
        ({"engine": "spark"}, "threads and ray"),
        ({"address": "localhost:1"}, "--engine ray"),
        ({"dataset": "yolo"}, "no yolo labels"),
    ],
)
def test_mistakes_are_refused_before_anything_is_made(src, out, options, message):
    with pytest.raises(PipelineError, match=message):
        convert(make_images(src, 1), out, **options)
    assert not out.exists()


def test_wrong_places_are_explained(src, out):
    with pytest.raises(PipelineError, match="no such file or folder"):
        convert(src / "missing", out)
    with pytest.raises(PipelineError, match="no images"):
        convert(src, out)
    make_images(src, ["a.png"])
    with pytest.raises(PipelineError, match="--format webp"):
        convert(src, src / "a.webp")
    with pytest.raises(PipelineError, match="must be a folder"):
        convert(src, src / "a.png")
    with pytest.raises(PipelineError, match="Not a directory"):
        convert(src, src / "a.png" / "out")


def test_frames_make_way_for_a_source_of_their_name(src, out):
    first, second = (Image.fromarray(noise(seed)) for seed in (5, 6))
    first.save(src / "a.tif", save_all=True, append_images=[second])
    make_images(src, ["a_frame002.tif"])
    assert convert(src, out, format="png", overwrite=True).ok
    expected = {"a.png": 5, "a.png_frame002.png": 6, "a_frame002.png": 0}
    assert contents(out).keys() == expected.keys()
    for name, data in contents(out).items():
        np.testing.assert_array_equal(decoded(data), noise(expected[name]))


def test_other_outputs_inside_the_input_are_not_read_back_unless_they_are_the_only_copy(src):
    make_images(src, ["a.png", "b.png"])
    convert(src, src / "small", max_size=8)
    make_images(src, ["small/mine.png"])
    (src / "b.png").unlink()
    assert convert(src, src / "medium", max_size=16).skipped == {"written by earlier runs": 1}
    assert sorted(contents(src / "medium")) == ["a.png", "small/b.png", "small/mine.png"]


def test_damage_below_a_crop_is_still_a_failure(src, out):
    data = encoded(noise(0, (200, 200, 3)), "JPEG")
    (src / "a.jpg").write_bytes(data[: len(data) // 2] + b"\xff\xd9")
    (failure,) = run(T.Crop(0, 0, 16, 16), src, out).failures
    assert "premature end" in failure.message


def test_a_jpeg_with_stray_data_is_done_and_named(src, out):
    data = encoded(noise(0, (200, 200, 3)), "JPEG")
    (src / "a.jpg").write_bytes(data[:-2] + bytes(range(200)) + data[-2:])
    watcher, said = Watcher(), []
    watcher.note = said.append
    summary = convert(src, out, format="png", watcher=watcher)
    np.testing.assert_array_equal(decoded((out / "a.png").read_bytes()), decoded(data))
    assert summary.notes.total() == 1 and "a.jpg is one of the JPEGs with stray data" in said[-1]


def test_values_scaled_by_their_own_range_are_reported(src, out):
    for name, scale in {"unit": 1, "metres": 300}.items():
        np.save(src / name, np.linspace(0, scale, 64, dtype=np.float32).reshape(8, 8))
    assert not convert(src, out).notes
    ((note, count),) = convert(src, out / "png", format="png").notes.items()
    assert "scaled by its range" in note and count == 1


def test_a_saved_tensor_is_not_taken_for_a_picture_of_three_rows(src, out):
    np.save(src / "a.npy", np.zeros((3, 32, 32), np.float32))
    (failure,) = convert(src, out, max_size=8).failures
    assert "CHW tensor" in failure.message


def test_a_cast_to_16_bits_does_not_come_out_black(src, out):
    make_images(src, ["a.bmp"])
    run(T.Cast("uint16"), src, out)
    np.testing.assert_array_equal(np.load(out / "a.npy"), noise(0).astype(np.uint16), strict=True)


def test_python_arguments(src, out):
    make_images(src, 1)
    assert run(T.Rot90(), src, out, copies=np.int64(2)).written == 2
    with pytest.raises(PipelineError, match="config is a list; give a Compose"):
        run([T.Rot90()], src, out)


def test_another_folders_file_of_the_same_size_and_time_is_not_up_to_date(tmp_path, out):
    for seed, name in enumerate(["train", "val"]):
        os.utime(make_images(tmp_path / name, ["a.bmp"], seed=seed) / "a.bmp", (1e9, 1e9))
    convert(tmp_path / "train", out)
    (failure,) = convert(tmp_path / "val", out).failures
    assert "--overwrite" in failure.message
    np.testing.assert_array_equal(decoded(contents(out)["a.bmp"]), noise(0))


def test_a_tar_of_a_dataset_in_folders_is_refused(src, out):
    write_tar(src / "a.tar", dict.fromkeys(["images/a.png", "masks/a.png"], encoded(noise(0))))
    with pytest.raises(PipelineError, match="Extract it first"):
        run(random_pipe(), src, out)
    assert not contents(out)
    assert run(random_pipe(), src, out, dataset="none").written == 1


@given(st.text("./ab", max_size=8))
def test_an_extension_is_split_off_as_python_does(path):
    assert split_suffix(path) == posixpath.splitext(path)
