"""S3 as real buckets behave: policies, public access, expiry and signed URLs. All on loopback."""

import multiprocessing
import os
import pickle
import socket
from pathlib import Path
from unittest import mock

import pytest
from folders import MANIFEST, contents, encoded, make_images, noise, write_tar
from servers import s3, s3_server  # noqa: F401

from gluonaug.pipelines import Loader, PipelineError, convert
from gluonaug.pipelines.storage import open_storage

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# ruff: noqa: F811

NAMES = ["cat/a.png", "cat/b.png", "dog/c.png", "dog/d.png"]


@pytest.fixture
def src(s3, tmp_path):
    s3.upload(make_images(tmp_path / "in", NAMES), "team/in")
    return s3.url("team/in")


@pytest.fixture
def no_credentials(s3, monkeypatch):
    assert os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


def allow(s3, **prefixes):
    """Refuse all but these methods under these prefixes, and do not admit that a key is missing."""
    from moto.s3.models import s3_backends

    def is_refused(method, path):
        key = path.partition(s3.bucket)[2][1:]
        if not key.startswith(prefixes.get("GET" if method == "HEAD" else method, ())):
            return True
        (backend,) = (each["aws"] for each in s3_backends.values() if each["aws"].buckets)
        return method in ("GET", "HEAD") and not backend.get_object(s3.bucket, key)

    s3.server.before = is_refused


def count(loader):
    return sum(len(images) for images, _ in loader)


@pytest.mark.parametrize("input", ["team/", "team", "team/in", "team/in/*/*.png"])
def test_a_policy_for_one_prefix_is_enough(s3, src, input):
    s3.server.page_size = 3
    both = ("team/", "results/")
    allow(s3, LIST=both, GET=both, PUT="results/", DELETE="results/")
    assert convert(s3.url(input), s3.url("results")).written == 4
    assert convert(s3.url(input), s3.url("results")).up_to_date == 4
    assert count(Loader(src)) == 4


def test_a_run_needs_no_permission_to_delete(s3, src):
    allow(s3, LIST="team/", GET="team/", PUT="team/out/")
    assert sum(convert(src, s3.url("team/out"), shard=(n, 2)).written for n in range(2)) == 4
    assert convert(src, s3.url("team/out"), max_size=8).written == 4
    assert convert(src, s3.url("team/out"), max_size=8).up_to_date == 4


@pytest.mark.parametrize(("method", "permission"), [("LIST", "ListBucket"), ("PUT", "PutObject")])
def test_a_missing_permission_is_named_before_any_work(s3, src, method, permission):
    allow(s3, **{each: "team/" for each in ("LIST", "GET", "PUT") if each != method})
    with pytest.raises(PipelineError, match=f"needs s3:{permission}"):
        convert(src, s3.url("team/out"))


def test_one_closed_object_fails_alone(s3, src, tmp_path):
    s3.server.before = lambda method, path: method != "LIST" and path.endswith("b.png")
    summary = convert(src, tmp_path / "out")
    assert summary.written == 3 and "needs s3:GetObject" in summary.failures[0].message
    assert count(Loader(src, on_error="skip")) == 3


def test_single_objects_need_no_listing(s3, src, tmp_path):
    allow(s3, GET="team/")
    assert convert(f"{src}/cat/a.png", tmp_path / "out").written == 1
    paths = [f"{src}/{name}" for name in [*NAMES, "gone.png"]]
    assert count(Loader(paths, on_error="skip")) == 4


def test_an_empty_object_that_marks_a_folder_is_no_file(s3, src, tmp_path):
    s3.client.put_object(Bucket=s3.bucket, Key="team/in", Body=b"")
    s3.client.put_object(Bucket=s3.bucket, Key="team/in/bird/", Body=b"")
    assert convert(src, tmp_path / "out").written == 4
    loader = Loader(src)
    assert count(loader) == 4 and list(loader.classes) == ["bird", "cat", "dog"]
    s3.client.put_object(Bucket=s3.bucket, Key="empty.png", Body=b"")
    assert "is empty" in convert(s3.url("empty.png"), tmp_path / "other").failures[0].message


def test_a_whole_bucket_is_a_folder(s3, src, tmp_path):
    assert convert(f"s3://{s3.bucket}", tmp_path / "out").written == 4
    assert convert(s3.url("*/*/cat/*"), tmp_path / "cats").written == 2


def test_a_public_bucket_needs_no_credentials(s3, src, no_credentials, tmp_path):
    for name in NAMES:
        s3.client.put_object_acl(Bucket=s3.bucket, Key=f"team/in/{name}", ACL="public-read")
    assert convert(src, tmp_path / "out").written == 4
    assert contents(tmp_path / "out") == contents(tmp_path / "in")
    assert count(Loader([f"{src}/{name}" for name in NAMES], workers=2)) == 4


def test_a_private_bucket_says_how_to_give_credentials(s3, src, no_credentials, tmp_path):
    allow(s3)
    with pytest.raises(PipelineError, match=r"no AWS credentials.*AWS_PROFILE"):
        convert(src, tmp_path / "out")
    with pytest.raises(PipelineError, match=r"no AWS credentials.*AWS_PROFILE"):
        count(Loader([f"{src}/{name}" for name in NAMES], on_error="skip"))


def refuse_from(s3, code, method, ending):
    """Refuse every request from the first of this kind on."""

    def before(seen, path):
        if seen == method and path.endswith(ending):
            s3.server.before = lambda *_: code
            return code
        return None

    s3.server.before = before


@pytest.mark.parametrize("code", ["ExpiredToken", "InvalidAccessKeyId", "AccessDenied"])
def test_credentials_that_end_stop_a_run_and_a_loader(s3, src, tmp_path, code):
    refuse_from(s3, code, "GET", "d.png")
    with pytest.raises(PipelineError, match="Renew"):
        convert(src, tmp_path / "out", dataset="none")
    s3.server.before = None
    again = convert(src, tmp_path / "out", dataset="none")
    assert again.ok and again.written + again.up_to_date == 4
    for options in ({}, {"cache": "memory", "workers": 2}):
        loader = Loader(src, on_error="skip", **options)
        s3.server.before = lambda *_: code
        with pytest.raises(PipelineError, match="Renew"):
            count(loader)
        s3.server.before = None
        assert count(loader.epoch(1)) == 4 and not loader.skipped


@pytest.mark.parametrize("options", [{}, {"pack": 2}, {"unpack": True}])
def test_credentials_that_expire_stop_the_writing(s3, tmp_path, options):
    src = make_images(tmp_path / "in", ["a.png", "b.png"])
    if "unpack" in options:
        src = write_tar(tmp_path / "a.tar", contents(src))
    refuse_from(s3, "ExpiredToken", "PUT", (".png", ".tar"))
    with pytest.raises(PipelineError, match=r"Renew.*repeat the command"):
        convert(src, s3.url("out"), **options)
    s3.server.before = None
    assert convert(src, s3.url("out"), **options).ok


def test_a_store_out_of_reach_stops_a_loader(s3, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        with pytest.raises(PipelineError, match="Check the network"):
            count(Loader([s3.url("a.png")], on_error="skip"))


def test_outputs_have_their_content_type(s3, src):
    convert(src, s3.url("out"), format="webp")
    convert(src, s3.url("out"), format="jpeg")
    convert(src, s3.url("out"), pack=4)
    kinds = {
        "cat/a.webp": "image/webp",
        "cat/a.jpg": "image/jpeg",
        "shard-000000.tar": "application/x-tar",
        MANIFEST: "application/x-ndjson",
    }
    for key, kind in kinds.items():
        assert s3.client.head_object(Bucket=s3.bucket, Key=f"out/{key}")["ContentType"] == kind


def test_of_two_jobs_at_once_neither_replaces_the_others_file(s3, src, tmp_path):
    other, summaries = make_images(tmp_path / "other", ["cat/a.png"], seed=50), []

    def overtake(method, path):
        if method == "PUT" and path.endswith("cat/a.png"):
            s3.server.before = None
            summaries.append(convert(other, s3.url("out")))

    s3.server.before = overtake
    (failure,) = convert(src, s3.url("out")).failures
    assert summaries[0].ok and "was not written by this job" in failure.message
    assert s3.read("out/cat/a.png") == contents(other)["cat/a.png"]
    assert len(s3.read(f"out/{MANIFEST}").splitlines()) == 2 + 4


def test_a_store_without_conditional_writes_is_still_written_to(s3, src):
    s3.server.takes_conditions = False
    assert convert(src, s3.url("out")).written == 4


def test_on_such_a_store_a_file_lost_to_another_job_is_a_failure(s3, src, tmp_path):
    from moto.s3.models import s3_backends

    s3.server.takes_conditions = False
    (buckets,) = (each["aws"] for each in s3_backends.values())

    def overtake(method, path):
        """The other job has found the name free too, and its upload arrives second."""
        if method == "PUT" and path.endswith("dog/d.png") and s3.server.before:
            s3.server.before = None
            buckets.put_object(s3.bucket, "out/.gluonaug/000000001-0-of-1-other-0.part", b"")
            buckets.put_object(s3.bucket, "out/cat/a.png", b"theirs")

    s3.server.before = overtake
    with mock.patch("gluonaug.pipelines.runner.session.REQUESTS_IN_FLIGHT", 0):
        (failure,) = convert(src, s3.url("out"), workers=1).failures
    assert failure.source == "cat/a.png" and "replaced by another job" in failure.message


def test_another_spelling_of_the_scheme_is_the_same_place(s3, src):
    before = s3.contents("team/in")
    summary = convert(src, src.replace("s3:", "s3a:"), max_size=8, overwrite=True)
    assert len(summary.failures) == 4 and s3.contents("team/in") == before


def read_in_child(storage):
    assert storage.read("cat/a.png").startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_storage_in_use_can_be_forked_and_pickled(src):
    storage = open_storage(src)
    assert storage.read("cat/a.png") == pickle.loads(pickle.dumps(storage)).read("cat/a.png")
    child = multiprocessing.get_context("fork").Process(target=read_in_child, args=[storage])
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def presigned(s3, name, version="s3v4", seconds=60):
    import boto3
    from botocore.config import Config

    client = boto3.Session().client("s3", config=Config(signature_version=version))
    where = {"Bucket": s3.bucket, "Key": f"team/in/{name}"}
    return client.generate_presigned_url("get_object", where, seconds)


@pytest.mark.parametrize("version", ["s3", "s3v4"])
def test_a_signature_reaches_no_manifest_name_or_message(s3, src, tmp_path, version):
    out = tmp_path / "out"
    assert convert(presigned(s3, "cat/a.png", version), out).written == 1
    assert list(contents(out)) == ["a.png"]
    text = (out / MANIFEST).read_text()
    assert "?" not in text and "Signature" not in text and "dummy" not in text
    assert convert(presigned(s3, "cat/a.png", version, 99), out).up_to_date == 1

    urls = [presigned(s3, name, version) for name in [*NAMES, "gone.png"]]
    loader = Loader(urls, on_error="skip")
    assert count(loader) == 4 and loader.skipped[4].endswith("/gone.png: no such file")
    with pytest.raises(PipelineError, match=r"/gone\.png: there is no such file or folder\.$"):
        convert(urls[-1], out)
    allow(s3)
    for attempt in (lambda: count(loader), lambda: convert(urls[0], out)):
        with pytest.raises(PipelineError, match=r"^[^?]*Sign it again\.$"):
            attempt()


def test_urls_that_differ_in_their_query_are_different_files(s3):
    s3.client.put_bucket_versioning(Bucket=s3.bucket, VersioningConfiguration={"Status": "Enabled"})
    urls, start = [], f"{os.environ['AWS_ENDPOINT_URL']}/{s3.bucket}/a.bmp?versionId="
    for number in range(2):
        data = encoded(noise(number), "BMP")
        stored = s3.client.put_object(Bucket=s3.bucket, Key="a.bmp", Body=data, ACL="public-read")
        urls.append(start + stored["VersionId"])
    assert len({open_storage(url).address for url in urls}) == 2
    ((images, _),) = Loader(urls, batch_size=2, shuffle=False, cache="memory")
    assert (images[0] == noise(0)).all() and (images[1] == noise(1)).all()


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("abfs://raw@acct.dfs.core.windows.net/a", "abfs://raw@acct.dfs.core.windows.net/a"),
        ("abfss://out@acct/a?sig=secret", "abfs://out@acct/a"),
        ("oci://bucket@namespace/a", "oci://bucket@namespace/a"),
        ("gcs://bucket/a/", "gs://bucket/a"),
        ("https://token@host/a", "https://host/a"),
        ("https://host:8080/a@2x.png", "https://host:8080/a@2x.png"),
        ("sftp://me:p@ss@host/a@2x", "sftp://host/a@2x"),
        ("sftp://me:pa/ss@host/a", "sftp://host/a"),
        ("simplecache::s3://bucket/a", "simplecache::s3://bucket/a"),
    ],
)
def test_an_address_has_the_place_and_no_secret(url, address):
    assert open_storage(url).address == address


def test_a_url_in_a_path_object_makes_no_local_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(PipelineError, match="starts with s3://"):
        convert(make_images(tmp_path / "in", 1), Path("s3://bucket/out"))
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
