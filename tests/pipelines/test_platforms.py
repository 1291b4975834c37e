"""What Windows and macOS do differently, as far as it can be imitated."""

import errno
import itertools
import json
import os
import subprocess
import sys
import threading
import unicodedata
from pathlib import Path

import pytest
from folders import (
    COMMAND,
    MANIFEST,
    contents,
    encoded,
    make_images,
    manifest,
    noise,
    write_tar,
)
from platforms import find_names_by, on_macos, on_windows, renumbered  # noqa: F401

from gluonaug.pipelines import PipelineError, cli, convert
from gluonaug.pipelines.storage import LocalStorage, open_storage, split_location, windows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# ruff: noqa: F811

ROOT = Path(cli.__file__).parents[1]
NFC, NFD = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


@pytest.fixture
def photos(tmp_path):
    return make_images(tmp_path / "photos", ["a.png", "trip/b.jpg"])


def in_memory(tmp_path, files):
    """Give the URL of a folder that can hold any names."""
    system = pytest.importorskip("fsspec").filesystem("memory")
    system.pipe({f"/{tmp_path.name}/{name}": data for name, data in files.items()})
    return f"memory://{tmp_path.name}"


def assert_inputs_are_kept(photos, output):
    before = contents(photos)
    for overwrite in (False, True):
        failures = convert(photos, output, max_size=16, overwrite=overwrite).failures
        assert len(failures) == len(before) and contents(photos) == before
        assert all("is an input" in f.message and "--overwrite" not in f.message for f in failures)


def test_inputs_are_kept_where_listings_have_no_file_numbers(on_windows, photos):
    assert_inputs_are_kept(photos, photos)


def test_a_hard_link_to_another_input_is_known_without_them_too(on_windows, photos, tmp_path):
    (tmp_path / "out").mkdir()
    os.link(photos / "trip/b.jpg", tmp_path / "out/a.png")
    (failure,) = convert(photos, tmp_path / "out", max_size=16, overwrite=True).failures
    assert "is an input" in failure.message


@pytest.mark.parametrize("numbers", [itertools.repeat(0), itertools.count(1)], ids=["none", "new"])
def test_a_drive_without_lasting_file_numbers(photos, tmp_path, monkeypatch, numbers):
    stat, given = os.stat, {}

    def number(path):
        """One number for each file in the listing, and another from then on."""
        key = os.fspath(path), threading.current_thread() is threading.main_thread()
        return given.setdefault(key, next(numbers))

    monkeypatch.setattr(os, "stat", lambda path, **o: renumbered(stat(path, **o), number(path)))
    assert_inputs_are_kept(photos, photos)
    assert convert(photos, tmp_path / "out").ok
    for name in contents(photos):  # a copy with its source's size and date is still no input
        os.utime(tmp_path / "out" / name, ns=(0, stat(photos / name).st_mtime_ns))
    assert convert(photos, tmp_path / "out", max_size=16).written == 2


@pytest.mark.parametrize(("name", "spelling"), [("photos", "PHOTOS"), (NFD, NFC)])
def test_a_folder_is_known_under_another_spelling(on_macos, tmp_path, name, spelling):
    photos, other = make_images(tmp_path / name, ["a.png", "b.png"]), tmp_path / spelling
    assert_inputs_are_kept(photos, other)
    assert [convert(photos, other, format="bmp").written for _ in range(2)] == [2, 0]
    assert sorted(contents(photos)) == ["a.bmp", "a.png", "b.bmp", "b.png"]
    with pytest.raises(PipelineError, match="is also the input"):
        convert(photos, other, shard="0/2")


def test_an_output_inside_the_input_is_not_read_under_another_spelling(on_macos, photos, tmp_path):
    make_images(photos / "small", ["left.png"])
    assert convert(photos, tmp_path / "Photos/SMALL").written == 2
    assert sorted(contents(photos / "small")) == ["a.png", "left.png", "trip/b.jpg"]
    assert convert(tmp_path / "PHOTOS", tmp_path / "next").skipped["written by earlier runs"] == 2


def test_names_that_such_a_disk_would_merge_stay_apart(on_macos, tmp_path):
    names = ["a.png", "A.png", "a.PNG", f"{NFC}.png", f"{NFD}.png"]
    files = {name: encoded(noise(number)) for number, name in enumerate(names)}
    assert convert(in_memory(tmp_path, files), tmp_path / "out").ok
    assert sorted(contents(tmp_path / "out").values()) == sorted(files.values())


def two_folders(one, other):
    return {f"{one}/1.png": encoded(noise(0)), f"{other}/2.png": encoded(noise(1))}


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("one", "other", "named"),
    [
        ("Cat", "cat", "'Cat' and 'cat'"),
        ("train/Cat/x", "train/cat/y", "'train/Cat' and 'train/cat'"),
        ("Set/cat", "set/dog", "'Set' and 'set'"),
        (NFC, NFD, r"'cafe\u0301' and 'caf\xe9'"),
    ],
)
def test_folders_that_would_merge_are_refused(on_macos, tmp_path, one, other, named, dry_run):
    with pytest.raises(PipelineError, match=r"would become one.*Rename") as refusal:
        convert(in_memory(tmp_path, two_folders(one, other)), tmp_path / "a/out", dry_run=dry_run)
    assert named in str(refusal.value) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("other", ["CAT", "cat.", "cat "])
def test_folders_that_windows_would_merge_are_refused(on_windows, monkeypatch, tmp_path, other):
    find_names_by(lambda name: name.upper().rstrip(". "), monkeypatch, tmp_path)
    with pytest.raises(PipelineError, match="would become one"):
        convert(in_memory(tmp_path, two_folders("cat", other)), tmp_path / "out")
    # NTFS tells Unicode forms apart.
    assert (
        convert(
            in_memory(tmp_path / f"second {tmp_path.name}", two_folders(NFC, NFD)), tmp_path / "out"
        ).written
        == 2
    )


@pytest.mark.parametrize(("name", "mode"), [("a.tar", "w"), ("a.tar.gz", "w:gz")])
def test_folders_in_a_tar_are_not_merged_by_unpacking(on_macos, tmp_path, name, mode):
    members = {f"Cat/{n}.png": encoded(noise(n)) for n in range(40)} | two_folders("dog", "cat")
    tar = write_tar(tmp_path / name, members, mode)
    with pytest.raises(PipelineError, match="'a/Cat' and 'a/cat' would become one"):
        convert(tar, tmp_path / "out", unpack=True)
    assert not contents(tmp_path / "out")
    assert convert(tar, tmp_path / "out").ok


def test_such_folders_are_written_where_they_stay_apart(on_macos, tmp_path):
    assert convert(in_memory(tmp_path, two_folders("a/Cat", "b/cat")), tmp_path / "out").ok
    source = in_memory(tmp_path / f"second {tmp_path.name}", two_folders("Cat", "cat"))
    assert convert(source, tmp_path / "packed", pack=2).ok
    assert (tmp_path / "packed/classes.txt").read_text() == "Cat\ncat\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a disk that tells case apart")
def test_a_case_sensitive_disk_takes_both_folders(tmp_path):
    files = two_folders("Cat", "cat")
    assert convert(in_memory(tmp_path, files), tmp_path / "out").ok
    assert contents(tmp_path / "out") == files and len(list(tmp_path.iterdir())) == 1


def test_an_own_output_is_replaced_when_only_its_case_changes(on_macos, tmp_path):
    photos = make_images(tmp_path / "in", ["a.JPG"])
    convert(photos, tmp_path / "out")
    assert convert(photos, tmp_path / "out", format="jpeg", max_size=16).written == 1


def test_a_glob_matches_either_unicode_form(tmp_path):
    make_images(tmp_path / "in", [f"{NFD}/1.png", "cafe/2.png"])
    assert convert(f"{tmp_path}/in/{NFC[:-2]}?{NFC[-1]}/*.png", tmp_path / "out").written == 1


def test_a_glob_is_no_invalid_name(photos, tmp_path, monkeypatch):
    stat = os.stat

    def strict(path, **options):
        if "*" in os.fspath(path):
            raise OSError(errno.EINVAL, "The filename syntax is incorrect")
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", strict)
    assert convert(f"{photos}/*/*.jpg", tmp_path / "out").written == 1


def test_the_command_line_leaves_globs_to_the_runner(monkeypatch):
    asked = {}
    monkeypatch.setattr(cli, "app", lambda arguments, **options: asked.update(options))
    cli.main()
    assert asked["windows_expand_args"] is False


RESERVED = ["12:30", "nul", "Con", "com1", "x/AUX", "dots./a", "space /a", "what?", 'a"b', "a|b"]


def test_reserved_names_fail_by_name_and_the_rest_is_done(on_windows, tmp_path):
    allowed = ["console", "null", "com10", "a con", "x.aux/a"]
    source = in_memory(tmp_path, {f"{name}.png": encoded(noise(0)) for name in RESERVED + allowed})
    summary = convert(source, tmp_path / "out")
    assert sorted(contents(tmp_path / "out")) == sorted(f"{name}.png" for name in allowed)
    assert len(summary.failures) == len(RESERVED)
    assert all("Windows cannot have" in failure.message for failure in summary.failures)


@pytest.mark.parametrize("name", [*RESERVED, "..\\..\\up", "C:a"])
def test_reserved_names_are_never_written(on_windows, tmp_path, name):
    with pytest.raises(OSError, match="Windows cannot have"):
        LocalStorage(str(tmp_path)).write(f"{name}.png", b"x")
    assert not contents(tmp_path)


@pytest.mark.parametrize("busy", [2, 100])
def test_a_file_that_is_open_elsewhere_is_waited_for(tmp_path, monkeypatch, busy):
    def refusing(function):
        tries = itertools.count()

        def change(*paths):
            if next(tries) < busy and paths[-1].endswith("a.png"):
                error = PermissionError(errno.EACCES, "Access is denied")
                error.winerror = 5
                raise error
            function(*paths)

        return change

    storage = LocalStorage(str(tmp_path))
    storage.write("a.png", b"old")
    monkeypatch.setattr(windows, "_PAUSES", [0.001] * 5)
    monkeypatch.setattr(os, "replace", refusing(os.replace))
    monkeypatch.setattr(os, "unlink", refusing(os.unlink))
    if busy == 2:
        storage.write("a.png", b"new")
        assert contents(tmp_path) == {"a.png": b"new"}
        storage.remove("a.png")
        assert contents(tmp_path) == {}
    else:
        with pytest.raises(PermissionError):
            storage.write("a.png", b"new")
        assert contents(tmp_path) == {"a.png": b"old"}


def test_long_paths_get_their_prefix():
    deep = "/".join(["folder"] * 40)
    spelt = deep.replace("/", "\\")
    assert windows.unlimited(f"\\\\nas\\share/{deep}") == f"\\\\?\\UNC\\nas\\share\\{spelt}"
    assert windows.unlimited(f"\\\\?\\C:\\x/{deep}") == f"\\\\?\\C:\\x\\{spelt}"
    assert windows.unlimited(f"C:\\/{deep}") == f"\\\\?\\C:\\{spelt}"


def test_a_deep_tree_is_converted(tmp_path):
    name = "/".join(["a folder with a long name"] * 14) + "/a.png"
    LocalStorage(str(tmp_path / "in")).write(name, encoded(noise(0)))
    assert convert(tmp_path / "in", tmp_path / "out").written == 1
    assert convert(tmp_path / "in", tmp_path / "out").up_to_date == 1
    assert manifest(tmp_path / "out")[1][0]["key"] == f"{name}#0"


def test_a_drive_that_cannot_resolve_paths_is_still_used(photos, tmp_path, monkeypatch):
    realpath = os.path.realpath

    def failing(path, **options):
        if "photos" in os.fspath(path):
            raise OSError(errno.EINVAL, "The volume does not contain a recognized file system")
        return realpath(path, **options)

    monkeypatch.setattr(os.path, "realpath", failing)
    assert convert(photos, tmp_path / "out").written == 2


def test_drives_are_not_schemes():
    assert not open_storage("C://photos").is_remote
    assert open_storage("file:///C:/photos").name == "C:/photos"
    assert split_location("s3://bucket/a\\b.png") == ("s3://bucket", "a\\b.png")


def test_a_drives_deleted_files_are_not_converted(tmp_path):
    names = ["a.png", "$RECYCLE.BIN/S-1/$R1.png", "System Volume Information/b.png"]
    assert convert(make_images(tmp_path / "E", names), tmp_path / "out").written == 1


def test_a_manifest_from_another_system_and_editor_opens(photos, tmp_path):
    convert(photos, tmp_path / "out")
    jobs, rows = manifest(tmp_path / "out")
    lone_surrogate = {**rows[0], "output": "\ud83d.png", "source": "\ud83d.png"}
    lines = "".join(json.dumps(line) + "\r\n" for line in [*jobs, *rows, lone_surrogate])
    (tmp_path / "out" / MANIFEST).write_bytes(lines.encode("utf-8-sig"))
    assert convert(photos, tmp_path / "out").up_to_date == 2


def command(*arguments, folder, encoding):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = subprocess.run([*COMMAND, *arguments], cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_stream_that_lacks_a_character_gets_it_spelt_out(tmp_path, encoding):
    make_images(tmp_path / "in", ["写真.png", "é.png"])
    said = command("convert", "in", "出力", "--dry-run", folder=tmp_path, encoding=encoding)
    assert r"\u5199\u771f.png" in said and r"\u51fa\u529b" in said
    assert ("é.png" if encoding == "cp1252" else r"\xe9.png") in said
    table = command("check", "quickstart", folder=tmp_path, encoding=encoding).splitlines()
    assert len({len(line) for line in table if line.startswith("|")}) == 1
    assert ">= 0" in command("list", "RandomCrop", folder=tmp_path, encoding=encoding)


WITHOUT_UNIX = """
import os, signal, sys
import filelock, numpy, platformdirs  # they choose by platform for themselves
for name in "fork register_at_fork sched_getaffinity sysconf getuid pread".split():
    vars(os).pop(name, None)
for name in "SIGKILL SIGHUP SIGALRM SIGPIPE".split():
    vars(signal).pop(name, None)
sys.modules.update(fcntl=None, resource=None)
from gluonaug import pipelines
from gluonaug.pipelines.cli import main
assert len(list(pipelines.Loader("in", batch_size=2, cache="cache"))) == 1
pipelines.dump(pipelines.load("cifar-train"), "pipe.yaml")
main(["run", "pipe.yaml", "in", "out"])
"""


def test_nothing_needs_unix_or_the_locales_encoding(tmp_path):
    make_images(tmp_path / "in", ["写真.png", "é.png"], shape=(32, 32, 3))
    arguments = [sys.executable, "-X", "warn_default_encoding", "-c", WITHOUT_UNIX]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Wrote 2 files" in done.stdout, done.stderr
    ours = [line for line in done.stderr.splitlines() if line.startswith(str(ROOT))]
    assert not [line for line in ours if "EncodingWarning" in line]
