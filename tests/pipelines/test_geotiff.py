"""Georeferences follow the pixels, and no-data never blends. GDAL is the judge."""

import numpy as np
import pytest
import tifffile
from folders import contents, write_tar
from hypothesis import given, settings
from hypothesis import strategies as st
from labelled import make
from numpy.testing import assert_allclose, assert_array_equal

from gluonaug import transforms as T
from gluonaug.pipelines import ImageError, PipelineError, convert, read_image, run
from gluonaug.pipelines.images import encode_image, open_image

rasterio = pytest.importorskip("rasterio")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PendingDeprecationWarning")

NORTH_UP = rasterio.Affine(10, 0, 500_000, 0, -20, 4_000_000)
TILTED = rasterio.Affine(9, 2, 500_000, 3, -18, 4_000_000)
FOLLOWED = [
    T.Crop(5, 7, 30, 20),
    T.Resize((32, 16)),
    T.FlipLeftRight(),
    T.FlipTopBottom(),
    T.Rot90(),
    T.Transpose(),
    T.Rotate(25),
    T.Pad(5),
    T.RandomResizedCrop(24),
    T.Letterbox(40),
    T.Tile(32, overlap=0.25),
    T.FiveCrop(20),
]


def write(path, bands, tags=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = bands.shape
    options = {"crs": "EPSG:32633", "transform": NORTH_UP} | options
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **options) as f:
        f.update_tags(**tags or {})
        f.write(bands)
    return path


def centres(transform, height=48, width=64):
    """Two bands, in which each pixel holds its own place."""
    rows, columns = np.mgrid[:height, :width] + 0.5
    return np.array(transform * (columns, rows))


def assert_in_place(path):
    with rasterio.open(path) as file:
        assert file.crs == "EPSG:32633"
        found, expected = file.read(masked=True), centres(file.transform, *file.shape)
    inner = np.s_[:, 2:-2, 2:-2]  # a resize leans inwards at the edges
    assert found[inner].count() > found.size / 5
    assert np.ma.median(abs(found - expected)[inner]) < 1  # metre, where a pixel has 10×20


@pytest.mark.parametrize("step", FOLLOWED, ids=repr)
@pytest.mark.parametrize(
    ("transform", "kind"), [(NORTH_UP, "Area"), (NORTH_UP, "Point"), (TILTED, "Area")]
)
def test_each_pixel_stays_in_its_place(tmp_path, step, transform, kind):
    bands = centres(transform)
    write(tmp_path / "in/a.tif", bands, {"AREA_OR_POINT": kind}, transform=transform, nodata=-1)
    assert run(step, tmp_path / "in", tmp_path / "out", seed=0).ok
    outputs = list(tmp_path.glob("out/*.tif"))
    assert outputs
    for path in outputs:
        assert_in_place(path)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(FOLLOWED[1:-2]), min_size=2, max_size=4))
def test_so_does_it_through_any_chain(tmp_path_factory, steps):
    root = tmp_path_factory.mktemp("chain")
    write(root / "a.tif", centres(TILTED), transform=TILTED, nodata=-1)
    assert run(T.Compose(steps, seed=1), root / "a.tif", root / "b.tif").ok
    with rasterio.open(root / "b.tif") as file:
        error = abs(file.read(masked=True) - centres(file.transform, *file.shape))
    assert np.ma.median(error) < 2


def test_a_plain_conversion_keeps_all_that_a_map_means(tmp_path):
    bands = np.arange(5 * 48 * 64, dtype=np.int16).reshape(5, 48, 64)
    path = write(tmp_path / "in/a.tif", bands, {"NOTE": "private"}, nodata=-9999)
    with rasterio.open(path, "r+") as file:
        file.scales, file.descriptions = [0.01] * 5, list("bgrné")
        file.update_tags(1, STATISTICS_MEAN=5)
    assert convert(tmp_path / "in", tmp_path / "out").ok
    with rasterio.open(path) as before, rasterio.open(tmp_path / "out/a.tif") as after:
        for name in ("crs", "transform", "nodata", "scales", "descriptions", "colorinterp"):
            assert getattr(after, name) == getattr(before, name), name
        assert_array_equal(after.read(), bands, strict=True)
        assert "NOTE" not in after.tags() and not after.tags(1)
    convert(tmp_path / "in", tmp_path / "all", metadata="all")
    assert rasterio.open(tmp_path / "all/a.tif").tags()["NOTE"] == "private"
    convert(tmp_path / "in", tmp_path / "none", metadata="none")
    with rasterio.open(tmp_path / "none/a.tif") as bare:
        assert (bare.crs, bare.nodata, bare.scales[0]) == (None, -9999, 0.01)


def test_an_even_map_that_is_mirrored_is_not_taken_for_unchanged(tmp_path):
    path = write(tmp_path / "a.tif", np.ones((1, 48, 64), np.uint8))
    run(T.FlipLeftRight(), path, tmp_path / "out")
    assert rasterio.open(tmp_path / "out/a.tif").transform.a == -10


@pytest.mark.parametrize(
    ("dtype", "missing"),
    [("i2", -9999), ("f4", -9999), ("f4", np.nan), ("u2", 0), ("f4", -3.4028234663852886e38)],
)
@pytest.mark.parametrize(
    "step",
    [
        T.ResizeToFit(23),
        T.Resize(101, interpolation="bicubic"),
        T.Rotate(30),
        T.GaussianBlur(sigma=2.0),
    ],
    ids=repr,
)
def test_no_data_never_blends(tmp_path, dtype, missing, step):
    bands = np.full((2, 48, 64), 500, dtype)
    bands[0, :, :31], bands[1, :25] = missing, missing
    path = write(tmp_path / "a.tif", bands, nodata=missing)
    assert run(step, path, tmp_path / "b.tif").ok
    with rasterio.open(tmp_path / "b.tif") as file:
        found = file.read(masked=True)
    assert found.dtype == dtype and set(found.compressed()) == {500}
    assert_allclose(found.mask.mean((1, 2)), 0.5, atol=0.13)
    assert (found.mask[0] != found.mask[1]).any()


def test_valid_pixels_are_blended_as_ever(tmp_path):
    bands = np.random.default_rng(0).uniform(100, 900, (1, 48, 64)).astype("f4")
    plain = T.Resize((32, 24))(bands[0])
    bands[0, :, :8] = -9999
    convert(write(tmp_path / "a.tif", bands, nodata=-9999), tmp_path / "b.tif", max_size=32)
    assert_allclose(tifffile.imread(tmp_path / "b.tif")[:, 6:], plain[:, 6:], rtol=1e-5)


def test_colour_steps_leave_no_data_alone_and_make_none(tmp_path):
    bands = np.zeros((3, 48, 64), np.uint8)
    bands[0, :, 20:], bands[:, :, 50:] = 200, 1
    path = write(tmp_path / "a.tif", bands, nodata=0)
    for name, step in (("dark", T.AdjustBrightness(0.1)), ("inverse", T.Invert())):
        assert run(step, path, tmp_path / f"{name}.tif").ok
        with rasterio.open(tmp_path / f"{name}.tif") as file:
            assert_array_equal(file.dataset_mask() > 0, bands.any(axis=0))
    assert read_image(tmp_path / "inverse.tif")[0, 30].tolist() == [55, 255, 255]


def test_in_a_tensor_the_mark_takes_the_new_range(tmp_path):
    bands = np.full((3, 48, 64), 255, np.uint8)
    bands[:, :, 31:] = 51
    path = write(tmp_path / "a.tif", bands, nodata=255)
    summary = run(T.Compose([T.Resize(20), T.ToTensor()]), path, tmp_path / "out")
    assert_allclose(np.unique(np.load(tmp_path / "out/a.npy")), [0.2, 1])
    assert any("georeferences" in note for note in summary.notes)


@pytest.mark.parametrize(
    "step", [T.RandomPerspective(0.5, p=1), T.Elastic(), T.RandomRoll()], ids=repr
)
def test_what_no_matrix_describes_is_refused(tmp_path, step):
    path = write(tmp_path / "a.tif", np.ones((1, 48, 64), np.uint8))
    (failure,) = run(step, path, tmp_path / "out", seed=0).failures
    assert type(step).__name__ in failure.message and "--metadata none" in failure.message
    assert run(step, path, tmp_path / "out", seed=0, metadata="none").ok


def test_control_points_and_sensor_models_follow(tmp_path):
    points = [
        rasterio.control.GroundControlPoint(r, c, c, -r) for r, c in [(0, 0), (40, 8), (8, 60)]
    ]
    line, sample, one = ([0.0] * 20 for _ in range(3))
    line[2], sample[1], one[0] = -1, 1, 1
    model = rasterio.rpc.RPC(0, 1, 45, 0.1, one, line, 24, 24, 9, 0.1, one, sample, 32, 32)
    bands = np.arange(48 * 64, dtype="u2").reshape(1, 48, 64)
    write(tmp_path / "in/points.tif", bands, transform=None, gcps=points)
    write(tmp_path / "in/model.tif", bands, transform=None, crs=None, rpcs=model)
    assert run(T.Compose([T.Crop(4, 2, 58, 44), T.Rot90()]), tmp_path / "in", tmp_path / "out").ok
    with rasterio.open(tmp_path / "out/points.tif") as file:
        row, column = rasterio.transform.GCPTransformer(file.gcps[0]).rowcol(20.5, -10.5)
        assert file.read(1)[row, column] == bands[0, 10, 20]
    with rasterio.open(tmp_path / "out/model.tif") as file:
        place = rasterio.transform.RPCTransformer(model).xy(10, 20)
        row, column = rasterio.transform.RPCTransformer(file.rpcs).rowcol(*place)
        assert file.read(1)[row, column] == bands[0, 10, 20]


def test_masks_and_twins_keep_their_place_too(tmp_path):
    write(tmp_path / "in/images/a.tif", centres(NORTH_UP))
    finer = NORTH_UP * rasterio.Affine.scale(0.5)
    write(tmp_path / "in/fine/a.tif", centres(finer, 96, 128), transform=finer)
    write(tmp_path / "in/masks/a.tif", np.tri(48, 64, dtype=np.uint8)[None])
    pipe = T.Compose([T.Crop(5, 7, 40, 30), T.Rot90()])
    assert run(pipe, tmp_path / "in", tmp_path / "out", masks=["masks"], twins=["fine"]).ok
    assert_in_place(tmp_path / "out/fine/a.tif")
    image, mask = (rasterio.open(tmp_path / f"out/{name}/a.tif") for name in ("images", "masks"))
    assert (mask.transform, mask.crs) == (image.transform, image.crs)


def test_a_map_of_classes_keeps_its_palette(tmp_path):
    path = write(tmp_path / "a.tif", np.tri(48, 64, dtype=np.uint8)[None] * 30 + 11, nodata=0)
    with rasterio.open(path, "r+") as file:
        file.write_colormap(1, {11: (0, 0, 200, 255), 41: (0, 150, 0, 255)})
    assert convert(path, tmp_path / "b.tif", max_size=25).ok
    with rasterio.open(tmp_path / "b.tif") as file:
        assert set(file.read().flat) == {11, 41} and file.colormap(1)[41] == (0, 150, 0, 255)


@pytest.mark.parametrize("compress", ["lzw", "zstd", "jpeg", "webp", "lerc", "packbits"])
def test_gdals_compressions_and_overviews(tmp_path, compress):
    bands = np.broadcast_to(np.arange(64, dtype=np.uint8) * 3, (3, 48, 64)) + np.uint8(
        [[[0]], [[20]], [[50]]]
    )
    extra = {"photometric": "ycbcr"} if compress == "jpeg" else {}
    path = write(
        tmp_path / "a.tif",
        bands,
        compress=compress,
        tiled=True,
        blockxsize=32,
        blockysize=32,
        **extra,
    )
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2])
    source, expected = open_image(path.read_bytes()), np.moveaxis(rasterio.open(path).read(), 0, 2)
    assert source.frames == 1 and abs(source.decode().astype(int) - expected).max() <= 3
    assert_array_equal(source.decode_window((9, 20, 50, 20)), source.decode()[20:40, 9:59])


def test_sparse_tiles_are_missing_and_an_internal_mask_is_alpha(tmp_path):
    options = {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True}
    bands = np.full((1, 48, 64), -7, np.int16)
    bands[:, 16:32, 32:48] = 5
    source = open_image(write(tmp_path / "a.tif", bands, nodata=-7, **options).read_bytes())
    assert 0 in tifffile.TiffFile(tmp_path / "a.tif").pages[0].databytecounts
    assert_array_equal(source.decode()[..., 0], bands[0])
    assert_array_equal(source.decode_window((20, 9, 30, 30))[..., 0], bands[0, 9:39, 20:50])
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True):
        path = write(tmp_path / "b.tif", np.ones((3, 48, 64), np.uint8))
        with rasterio.open(path, "r+") as file:
            file.write_mask(bands[0] > 0)
    assert convert(path, tmp_path / "c.tif", max_size=64).ok
    assert_array_equal(rasterio.open(tmp_path / "c.tif").dataset_mask() > 0, bands[0] > 0)


def test_metadata_must_follow_a_crop_that_is_encoded_by_hand(tmp_path):
    source = open_image(write(tmp_path / "a.tif", centres(NORTH_UP)).read_bytes())
    crop, record = T.Crop(5, 7, 30, 20).record(source.decode())
    with pytest.raises(ImageError, match=r"metadata\.after\(record\)"):
        encode_image(crop, "tiff", metadata=source.metadata)
    data = encode_image(crop, "tiff", metadata=source.metadata.after(record), alpha=False)
    (tmp_path / "b.tif").write_bytes(data)
    assert_in_place(tmp_path / "b.tif")


def test_a_world_file_follows_into_any_format(tmp_path):
    ids = np.arange(48 * 64, dtype=np.uint16).reshape(48, 64)
    source = make(tmp_path / "in", {"a.png": ids, "a.prj": b"LOCAL"})
    (source / "a.pgw").write_text("9\n3\n2\n-18\n500005.5\n3999992.5\n")
    assert rasterio.open(source / "a.png").transform == TILTED
    assert run(T.Compose([T.Tile(32), T.Rot90()]), source, tmp_path / "out", format="tiff").ok
    with rasterio.open(tmp_path / "out/a_x32_y16.tif") as file:
        expected = centres(TILTED).reshape(2, -1)[:, file.read(1)]
        assert_allclose(centres(file.transform, 32, 32), expected, atol=1e-6, rtol=0)
    assert (tmp_path / "out/a_x32_y16.prj").read_bytes() == b"LOCAL"
    (failure,) = run(T.RandomPerspective(0.5, p=1), source, tmp_path / "bent", seed=0).failures
    assert "a.pgw" in failure.message and "--metadata none" in failure.message


IDS = np.arange(48 * 64, dtype=np.uint16).reshape(1, 48, 64)


def png_map(path, values=IDS, **options):
    """GDAL puts the place of a PNG in an .aux.xml."""
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"crs": "EPSG:32633"} | (options or {"transform": TILTED})
    with rasterio.open(path, "w", "PNG", *values.shape[:0:-1], 1, dtype="uint16", **options) as f:
        f.write(values)
        f.update_tags(EXIF_GPSLatitude="48")
        f.update_tags(1, STATISTICS_MEAN="7")
        f.scales = (0.5,)
    return path


def assert_ids_in_place(path):
    with rasterio.open(path) as file:
        points, crs = file.gcps
        transform = rasterio.transform.from_gcps(points) if points else file.transform
        assert (crs or file.crs) == "EPSG:32633" and file.scales == (0.5,)
        expected = centres(TILTED).reshape(2, -1)[:, file.read(1)]
        assert_allclose(centres(transform, *file.shape), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("format", ["png", "tiff"])
@pytest.mark.parametrize("by_points", [False, True])
def test_an_aux_xml_follows(tmp_path, format, by_points):
    corners = [(0, 0), (64, 0), (0, 48), (64, 48)]
    points = [rasterio.control.GroundControlPoint(y, x, *TILTED * (x, y)) for x, y in corners]
    png_map(tmp_path / "in/a.png", **{"gcps": points} if by_points else {})
    pipe = T.Compose([T.Tile(32), T.Rot90()])
    summary = run(pipe, tmp_path / "in", tmp_path / "out", format=format)
    assert summary.written == 4 and not summary.skipped
    for path in (tmp_path / "out").glob("*.xml"):
        assert_ids_in_place(str(path).removesuffix(".aux.xml"))
        assert "GPS" not in path.read_text() and "STATISTICS" not in path.read_text()
    assert len(list((tmp_path / "out").glob("*.xml"))) == 4
    (failure,) = run(T.RandomPerspective(p=1), tmp_path / "in", tmp_path / "bent", seed=0).failures
    assert "a.png.aux.xml" in failure.message and "--metadata none" in failure.message


@pytest.mark.parametrize(
    ("input", "output", "result"),
    [("a.png", "b.png", "b.png"), ("a.png", "out", "out/a.png"), ("a*.png", "out", "out/a.png")],
)
def test_a_map_takes_its_place_along_when_it_is_named_alone(tmp_path, input, output, result):
    png_map(tmp_path / "in/a.png"), png_map(tmp_path / "in/other.png")
    summary = run(T.Crop(5, 7, 30, 20), tmp_path / "in" / input, tmp_path / output)
    assert summary.written == 1 and not summary.skipped
    assert_ids_in_place(tmp_path / result)


def test_a_larger_twin_keeps_its_own_place(tmp_path):
    png_map(tmp_path / "in/hr/a.png")
    png_map(tmp_path / "in/lr/a.png", IDS[:, ::2, ::2], transform=TILTED * TILTED.scale(2))
    assert run(T.Crop(5, 7, 10, 10), tmp_path / "in", tmp_path / "out", images="lr", twins="hr").ok
    assert_ids_in_place(tmp_path / "out/hr/a.png")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<PAMRasterBand band="1"><NoDataValue>0</NoDataValue></PAMRasterBand>', "no-data"),
        ('<Metadata domain="RPC"><MDI key="LINE_OFF">3</MDI></Metadata>', "RPC"),
        (
            '<Metadata domain="xml:ESRI"><GeodataXform><SourceGCPs/></GeodataXform></Metadata>',
            "ESRI",
        ),
        ("<GeoTransform>1, 2</GeoTransform>", "not GDAL's XML"),
        ("<", "not GDAL's XML"),
    ],
)
def test_what_cannot_follow_in_an_aux_xml_fails_its_picture(tmp_path, content, cause):
    sidecar = f"<PAMDataset>{content}</PAMDataset>".encode()
    source = make(tmp_path / "in", {"a.png": IDS[0], "a.png.aux.xml": sidecar})
    (failure,) = convert(source, tmp_path / "out", max_size=16).failures
    assert cause in failure.message and "a.png.aux.xml" in failure.message
    assert convert(source, tmp_path / "same", format="tiff").ok == ("XML" not in cause)
    assert convert(source, tmp_path / "out", max_size=16, metadata="none").ok


def test_an_aux_xml_of_statistics_stops_nothing_and_is_left_out(tmp_path):
    sidecar = b'<PAMDataset><PAMRasterBand band="1"><Histograms/></PAMRasterBand></PAMDataset>'
    source = make(tmp_path / "in", {"a.png": IDS[0], "a.png.aux.xml": sidecar})
    assert run(T.RandomPerspective(p=1), source, tmp_path / "out", seed=0).ok
    assert list(contents(tmp_path / "out")) == ["a.png"]
    assert convert(source, tmp_path / "packed", pack=1).ok


def test_tars_neither_lose_a_place_nor_let_it_go_stale(tmp_path):
    png_map(tmp_path / "in/a.png")
    with pytest.raises(PipelineError, match="--pack would lose"):
        convert(tmp_path / "in", tmp_path / "out", pack=1)
    assert convert(tmp_path / "in", tmp_path / "out", pack=1, metadata="none").ok
    picture = {"a.png": (tmp_path / "in/a.png").read_bytes()}
    for members in (contents(tmp_path / "in"), picture | {"a.pgw": b"1\n0\n0\n-1\n0\n0\n"}):
        with pytest.raises(PipelineError, match="says where things are"):
            convert(write_tar(tmp_path / "a.tar", members), tmp_path / "small", max_size=16)


def test_the_mark_does_not_set_the_scale_of_a_picture(tmp_path):
    path = write(tmp_path / "a.tif", np.array([[[-9999, 100, 500]]], np.float32), nodata=-9999)
    convert(path, tmp_path / "a.bmp")
    assert read_image(tmp_path / "a.bmp").ravel().tolist() == [0, 51, 255]
