"""Telling URLs from paths, and a URL's secrets from the place that it names."""

from __future__ import annotations

import re

_SCHEME = re.compile(r"(?:\w+::)*([A-Za-z][\w+]+)://")
_SYNONYMS = {"s3a": "s3", "gcs": "gs", "az": "abfs", "abfss": "abfs"}
# In these, what stands before the @ is a container and not a user.
_CONTAINERS = ("abfs", "wasb", "wasbs", "oci")
# A password may hold slashes, but `host:8080/a@2x.png` has a port and no password.
_PASSWORD = r"[^/:]*:(?!\d+/).*?@(?:[^/]*@)?"
_QUERY = re.compile(r"\?[^/]*=.*")


def scheme_of(text: str) -> str:
    """Give a URL's scheme in its usual spelling, or "" for a path.

    >>> scheme_of("S3A://bucket/a"), scheme_of("C://photos")
    ('s3', '')
    """
    scheme = found[0][:-3].lower() if (found := _SCHEME.match(text)) else ""
    return _SYNONYMS.get(scheme, scheme)


def split_query(url: str) -> tuple[str, str]:
    """Split before the `?` of a query. One that stands for a letter in a glob is no query."""
    found = re.search(r"\?" if scheme_of(url) in ("http", "https") else _QUERY, url)
    return (url[: found.start()], url[found.start() :]) if found else (url, "")


def _login(url: str) -> re.Pattern[str]:
    user = "" if scheme_of(url) in _CONTAINERS else "|[^/]*@"
    return re.compile(rf"(?<=://)(?:{_PASSWORD}{user})")


def without_credentials(url: str) -> str:
    """Drop the user, password and query from a URL.

    >>> without_credentials("sftp://me:hunter2@host/photos?token=abc")
    'sftp://host/photos'
    """
    return _login(url).sub("", split_query(url)[0])


def secrets_in(url: str) -> list[str]:
    """Give the words that `without_credentials` drops."""
    place, query = split_query(url)
    return re.split("[:@?&=]", "".join(_login(url).findall(place)) + query)


def split_name(url: str) -> tuple[str, str]:
    """Give the URL of a file's folder, which keeps the query, and the file's name.

    >>> split_name("https://host/a/b.png?sig=x/y")
    ('https://host/a?sig=x/y', 'b.png')
    """
    place, query = split_query(url)
    scheme, _, path = place.partition("://")
    folder, _, name = path.rpartition("/")
    return f"{scheme}://{folder}{query}", name
