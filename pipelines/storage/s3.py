"""A prefix of an S3 bucket, used with no more permissions than the job needs."""

from __future__ import annotations

import errno
import functools
import importlib
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import PipelineError, StorageError
from .base import File, is_hidden
from .remote import REQUESTS_IN_FLIGHT, Answer, Listed, RemoteStorage, Request, upload
from .urls import without_credentials

_BAD_CREDENTIALS = (
    *("ExpiredToken", "InvalidToken", "TokenRefreshRequired", "InvalidAccessKeyId"),
    *("SignatureDoesNotMatch", "RequestTimeTooSkewed", "AllAccessDisabled", "AccountProblem"),
)
# The answer to a HEAD has no body, so it gives a status in place of a cause.
_REFUSED = ("AccessDenied", "403", "400")
_NO_CREDENTIALS = (
    "no AWS credentials were found, and this is not public. Set AWS_PROFILE, or "
    "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
)


class _NoCredentials(Exception):
    """The AWS tools have found none to sign a request with."""


class S3Storage(RemoteStorage):
    """Asks for nothing outside its prefix. Without credentials, it asks as the public does."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        if without_credentials(url) != url:
            raise PipelineError(
                f"{self.name}: an S3 URL cannot hold credentials or options. Set "
                "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL, or AWS_PROFILE."
            )
        self._driver_url = self.address
        self._bucket, _, prefix = self.address.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        self._has_read = self._has_listed = False
        self._takes_conditions = True
        self._empty: list[str] = []  # folders of which the last listing found only a marker

    def _options(self) -> dict[str, Any]:
        return {
            "use_listings_cache": False,
            "skip_instance_cache": True,
            "max_concurrency": 1,  # more would ask for each object's size before reading it
            "config_kwargs": {"max_pool_connections": 4 * REQUESTS_IN_FLIGHT},
        }

    def _ask(self, path: str, request: Request[Answer], permission: str = "") -> Answer:
        try:
            return super()._ask(path, request, permission)
        except _NoCredentials:
            if not self._is_anonymous():
                self._connect(anon=True)
        return super()._ask(path, request, permission)

    def _is_anonymous(self) -> bool:
        connection = self._connections.get(os.getpid())
        return bool(connection and connection[0].anon)

    def _stop(self, reason: str) -> StorageError:
        self._connections.pop(os.getpid(), None)  # so that the next try looks for credentials anew
        return StorageError(f"{self.name}: {reason}.")

    def _explain(self, error: Exception, path: str, permission: str) -> Exception:
        boto = importlib.import_module("botocore.exceptions")
        if isinstance(error, boto.NoCredentialsError):
            return _NoCredentials()
        answer = error.__cause__ if isinstance(error.__cause__, boto.ClientError) else None
        code = answer.response["Error"].get("Code") if answer else None
        said, name = self._redact(error).rstrip(". "), self.describe(path)
        if (
            code in _BAD_CREDENTIALS
            or (answer and "Role" in answer.operation_name)  # of a request for new credentials
            or (isinstance(error, RuntimeError) and "still expired" in said)
        ):
            return self._stop(f"the AWS credentials are not accepted ({said}). Renew them")
        of_one_file = boto.HTTPClientError, boto.IncompleteReadError, boto.FlexibleChecksumError
        if isinstance(error, boto.BotoCoreError) and not isinstance(error, of_one_file):
            return self._stop(f"{said}. Check the network and the AWS settings")
        if code == "NoSuchBucket":
            return StorageError(f"{self.name}: there is no such bucket.")
        if code in _REFUSED:
            reason = f"access is denied ({said}); this needs s3:{permission}"
            reason = _NO_CREDENTIALS if self._is_anonymous() else reason
            return PermissionError(errno.EACCES, reason, name)
        if code in ("PreconditionFailed", "ConditionalRequestConflict"):
            return FileExistsError(errno.EEXIST, "another job has just written it", name)
        if code == "NotImplemented":
            return OSError(errno.ENOSYS, said, name)
        return super()._explain(error, path, permission)

    def _objects(self, prefix: str, **options: Any) -> Iterator[dict[str, Any]]:
        """List a page at a time; s3fs would hold about a kilobyte for every object at once."""

        def next_page(system: Any, _: str) -> Any:
            request = {"Bucket": self._bucket, "Prefix": prefix, **options, **system.req_kw}
            return system.call_s3("list_objects_v2", **request)

        while True:
            page = self._ask("", next_page, "ListBucket")
            yield from page.get("Contents", [])
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    def _first_key(self, prefix: str) -> str | None:
        return next((info["Key"] for info in self._objects(prefix, MaxKeys=1)), None)

    def _key(self, path: str) -> str:
        return (self._prefix + path).rstrip("/")

    def _list(self, under: str, depth: int | None) -> Iterator[Listed]:
        prefix = f"{self._key(under)}/" if under else self._prefix
        if is_whole := not under and depth is None:
            self._empty = []
        for info in self._objects(prefix, **({"Delimiter": "/"} if depth == 1 else {})):
            yield info["Key"][len(prefix) :], info
            if is_whole:
                self._note_marker(info["Key"][len(prefix) :])
        self._has_listed |= not under

    def _note_marker(self, path: str) -> None:
        """Keys come in order, so a folder's marker stands right before what the folder holds."""
        if is_hidden(path):
            return
        if self._empty and path.startswith(self._empty[-1]):
            self._empty.pop()
        if path.endswith("/"):
            self._empty.append(path)

    def empty_folders(self, under: str) -> list[str]:
        """Answer from the last whole walk, since asking again would take a request a folder."""
        folders = (path[:-1].rpartition("/") for path in self._empty)
        return [name for above, _, name in folders if above == under]

    def is_folder(self) -> bool:
        return self._first_key(self._prefix) is not None or not self._prefix

    def stat(self, path: str) -> File | None:
        def head(system: Any, _: str) -> Any:
            key = self._key(path)
            return system.call_s3("head_object", Bucket=self._bucket, Key=key, **system.req_kw)

        if not path and (not self._prefix or self._url.endswith("/")):
            return None
        try:
            file = self._describe(path, self._get_or_explain(path, head))
        except FileNotFoundError:
            return None
        except PermissionError:  # a policy for `team/*` does not cover the key `team`
            if not path and self.is_folder():
                return None
            raise
        # Some tools mark a folder with an empty object of its name.
        return None if not path and not file.size and self.is_folder() else file

    def _get(self, path: str, request: Request[Answer]) -> Answer:
        try:
            answer = self._get_or_explain(path, request)
        except PermissionError as refusal:
            if refusal.strerror == _NO_CREDENTIALS and not self._has_read:
                raise self._stop(_NO_CREDENTIALS) from None
            raise
        self._has_read = True
        return answer

    def _get_or_explain(self, path: str, request: Request[Answer]) -> Answer:
        """A refusal may mean a closed object, a missing one or bad credentials. A listing tells."""
        try:
            return self._ask(path, request, "GetObject")
        except PermissionError:
            try:
                is_missing = self._first_key(self._key(path)) != self._key(path)
            except PermissionError:
                is_missing = False
                self._check_still_open()
            if is_missing:
                raise FileNotFoundError(errno.ENOENT, "no such file", self.describe(path)) from None
            raise

    def _check_still_open(self) -> None:
        try:
            if self._has_listed:
                self.is_folder()
        except PermissionError:
            raise self._stop("access has been withdrawn. Renew the AWS credentials") from None

    def _put(self, path: str, content: bytes | Path, mode: str) -> None:
        self.check_name(path)
        kind = _content_types().get(posixpath.splitext(path)[1].lower(), "application/octet-stream")
        store = functools.partial(upload, content=content, mode=mode, ContentType=kind)
        self._ask(path, store, "PutObject")

    def write(self, path: str, content: bytes | Path) -> None:
        self._put(path, content, "overwrite")

    def create(self, path: str, content: bytes | Path) -> None:
        if self._takes_conditions:
            try:
                return self._put(path, content, "create")
            except OSError as error:  # some stores that copy S3 have no conditional writes
                if error.errno != errno.ENOSYS:
                    raise
                self._takes_conditions = False
        return self.write(path, content)


@functools.cache
def _content_types() -> dict[str, str]:
    """Python's own table, and not the machine's, so that every node gives the same answer."""
    import mimetypes

    newer = {f".{name}": f"image/{name}" for name in ("webp", "avif", "heic", "heif")}
    texts = {".jsonl": "application/x-ndjson", ".yaml": "application/yaml"}
    return mimetypes.MimeTypes().types_map[True] | newer | texts
