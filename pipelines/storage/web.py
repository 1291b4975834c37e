"""Files behind http:// and https:// URLs, which may be presigned."""

from __future__ import annotations

import errno
import re
from typing import Any

from ..errors import StorageError
from .base import fingerprint
from .remote import RemoteStorage
from .urls import split_query

# The parameters with which S3, CloudFront, Google Cloud and Azure sign a URL.
_SIGNING = re.compile(
    r"(?:x-amz-[\w-]+|x-goog-[\w-]+|signature|expires|awsaccesskeyid|googleaccessid|key-pair-id"
    r"|policy|sig|s[eprtv]|spr|sk\w+)=",
    re.IGNORECASE,
)


class WebStorage(RemoteStorage):
    """The URL's query goes with each request, and into no name, message or manifest."""

    has_parts = False  # many servers ignore a range

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._driver_url, self._query = split_query(url)
        parameters = self._query[1:].split("&") if self._query else []
        self._is_signed = bool(re.search(r"(?i)[?&-]sig(?:nature)?=", self._query))
        # `get?id=1` and `get?id=2` are two files, but a URL that is signed again is the same one.
        if naming := [p for p in parameters if not (self._is_signed and _SIGNING.match(p))]:
            self.address += f"#{fingerprint(naming):016x}"

    def _options(self) -> dict[str, Any]:
        return {"encoded": self._is_signed}  # quoting it anew could spoil the signature

    def _locate(self, root: str, path: str) -> str:
        return super()._locate(root, path) + self._query

    def _explain(self, error: Exception, path: str, permission: str) -> Exception:
        status = getattr(error.__cause__ or error, "status", 404)
        if self._is_signed and status in (400, 401, 403):
            return StorageError(
                f"{self.describe(path)}: the server refuses this signed URL ({status}), which may "
                "have expired. Sign it again."
            )
        if status != 404:
            return OSError(errno.EIO, f"the server answers {status}", self.describe(path))
        return super()._explain(error, path, permission)
