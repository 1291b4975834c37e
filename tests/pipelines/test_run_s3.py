"""Remote folders, against an S3 server that the tests start on loopback."""

import threading

import pytest
from folders import MANIFEST, contents, encoded, make_images, noise, random_pipe, write_tar
from servers import SECRET, s3, s3_server  # noqa: F401

from gluonaug import transforms as T
from gluonaug.pipelines import PipelineError, convert, run
from gluonaug.pipelines.images import content
from gluonaug.pipelines.runner import rendering
from gluonaug.pipelines.storage import RemoteStorage, open_storage

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# ruff: noqa: F811


def test_one_run_and_three_shards_equal_a_local_run(s3, tmp_path):
    src = make_images(tmp_path / "in", 9)
    write_tar(src / "a.tar", {"0.png": encoded(noise(0)), "0.cls": b"3"})
    run(random_pipe(), src, tmp_path / "out", copies=2)
    s3.upload(src, "in")
    assert run(random_pipe(), s3.url("in"), s3.url("one"), copies=2).written == 19
    shards = [
        threading.Thread(
            target=run,
            args=(random_pipe(), s3.url("in"), s3.url("three")),
            kwargs={"copies": 2, "shard": (number, 3)},
        )
        for number in range(3)
    ]
    for shard in shards:
        shard.start()
    for shard in shards:
        shard.join()
    assert s3.contents("one") == s3.contents("three") == contents(tmp_path / "out")
    assert s3.read(f"one/{MANIFEST}") == s3.read(f"three/{MANIFEST}")
    assert SECRET.encode() not in s3.read(f"one/{MANIFEST}")
    s3.client.delete_object(Bucket=s3.bucket, Key="three/0/0000_1.png")
    again = run(random_pipe(), s3.url("in"), s3.url("three"), copies=2)
    assert (again.written, again.up_to_date) == (1, 18)


def test_files_globs_and_an_output_inside_the_input(s3, tmp_path):
    s3.upload(make_images(tmp_path / "in", ["a.png", "b.jpg", "x/c.png", ".hidden/d.png"]), "in")
    for _ in range(2):
        assert convert(s3.url("in"), s3.url("in/out")).skipped == {"hidden": 1}
    assert sorted(s3.contents("in/out")) == ["a.png", "b.jpg", "x/c.png"]
    for name, pattern in {"c.png": "x/c.png", "a.png": "*.png", "b.jpg": "?.jpg"}.items():
        convert(s3.url(f"in/{pattern}"), tmp_path / name[0])
        assert list(contents(tmp_path / name[0])) == [name]
    assert "is an input" in convert(s3.url("in/x"), s3.url("in/x")).failures[0].message


def test_a_listing_goes_past_one_page(s3):
    for number in range(7):
        s3.client.put_object(Bucket=s3.bucket, Key=f"in/{number}.png", Body=b"x")
    s3.client.put_object(Bucket=s3.bucket, Key="in/folder/", Body=b"")
    s3.client.put_object(Bucket=s3.bucket, Key="input/other.png", Body=b"x")
    s3.server.page_size = 3
    assert [file.path for file in open_storage(s3.url("in")).walk()] == [
        f"{n}.png" for n in range(7)
    ]
    assert s3.server.requests["LIST"] == 3


def test_many_reads_are_in_flight_with_one_worker(s3, tmp_path):
    s3.upload(make_images(tmp_path / "in", 16), "in")
    together = threading.Barrier(16, timeout=30)
    s3.server.before = lambda method, path: (
        method == "GET" and ".png" in path and together.wait() < 0
    )
    assert convert(s3.url("in"), tmp_path / "out", workers=1).written == 16
    assert not together.broken


def test_a_failed_upload_leaves_nothing_and_shows_no_secret(s3, tmp_path):
    src = make_images(tmp_path / "in", ["a.png", "b.png"])
    s3.server.before = lambda method, path: method == "PUT" and path.endswith("a.png")
    (failure,) = convert(src, s3.url("out")).failures
    assert "a.png" in failure.message and "***" in failure.message
    assert SECRET not in failure.message
    assert list(s3.contents("out")) == ["b.png"]
    s3.server.before = None
    assert convert(src, s3.url("out")).written == 1


def test_other_objects_are_replaced_only_on_request(s3, tmp_path):
    s3.client.put_object(Bucket=s3.bucket, Key="out/a.png", Body=b"theirs")
    src = make_images(tmp_path / "in", ["a.png"])
    assert not convert(src, s3.url("out")).ok and s3.read("out/a.png") == b"theirs"
    assert convert(src, s3.url("out"), overwrite=True).ok and s3.read("out/a.png") != b"theirs"


def test_an_object_name_cannot_lead_out_of_the_output(s3, tmp_path):
    s3.client.put_object(Bucket=s3.bucket, Key="in/ok.png", Body=encoded(noise(0)))
    s3.client.put_object(Bucket=s3.bucket, Key="in/../up.png", Body=encoded(noise(0)))
    convert(s3.url("in"), tmp_path / "deep/out")
    assert [path.name for path in tmp_path.rglob("*.png")] == ["ok.png"]


def test_a_missing_bucket_or_prefix_is_explained(s3, tmp_path):
    with pytest.raises(PipelineError, match="no such file or folder"):
        convert(s3.url("nothing"), tmp_path / "out")
    with pytest.raises(PipelineError, match="no such bucket"):
        convert(make_images(tmp_path / "in", 1), "s3://no-such-bucket/out")


def test_credentials_in_a_url_are_never_shown():
    with pytest.raises(PipelineError, match="AWS_ACCESS_KEY_ID") as error:
        open_storage("s3://KEY:top/secret@bucket/in")
    assert "secret" not in str(error.value)
    assert RemoteStorage("sftp://me:pass@host/a?token=xyz").address == "sftp://host/a"
    assert open_storage("s3://bucket/icons/a@2x").address == "s3://bucket/icons/a@2x"


def test_any_fsspec_file_system_will_do(tmp_path):
    pytest.importorskip("fsspec")
    src = make_images(tmp_path / "in", 3)
    assert convert(src, f"memory://{tmp_path.name}").written == 3
    assert convert(src, f"memory://{tmp_path.name}").up_to_date == 3
    convert(f"memory://{tmp_path.name}", tmp_path / "back")
    convert(src, tmp_path / "direct")
    assert contents(tmp_path / "back") == contents(tmp_path / "direct")


def test_a_large_tiff_is_read_in_parts_and_one_file_keeps_its_date(s3, tmp_path, monkeypatch):
    source = make_images(tmp_path / "in", ["a.tif"], shape=(90, 100, 3))
    run(T.Tile(40), source, tmp_path / "whole")
    s3.upload(source, "in")
    monkeypatch.setattr(content, "LARGE_FILE", 0)
    monkeypatch.setattr(rendering, "WINDOW_BYTES", 0)
    assert run(T.Tile(40), s3.url("in"), tmp_path / "parts").written == 9
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")
    assert convert(s3.url("in/a.tif"), s3.url("one/b.png")).ok
    assert convert(s3.url("one/b.png"), tmp_path / "c.webp").ok
    stored = s3.client.head_object(Bucket=s3.bucket, Key="one/b.png")["LastModified"]
    assert (tmp_path / "c.webp").stat().st_mtime == stored.timestamp()
    assert list(s3.contents("one")) == ["b.png"]


def test_one_object_brings_its_world_file(s3, tmp_path):
    (make_images(tmp_path / "in", ["a.png"]) / "a.pgw").write_text("2\n0\n0\n-2\n101\n199\n")
    s3.upload(tmp_path / "in", "in")
    assert convert(s3.url("in/a.png"), tmp_path / "out", format="webp").ok
    (world,) = (tmp_path / "out").glob("a.w?w")
    assert list(map(float, world.read_text().split())) == [2, 0, 0, -2, 101, 199]
