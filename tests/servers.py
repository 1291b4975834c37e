"""An S3 server on loopback, with dummy credentials and no look-ups of any other address."""

import logging
import os
import threading
import uuid
from collections import Counter
from unittest import mock
from urllib.parse import parse_qs

import pytest
from folders import MANIFEST, contents

SECRET = "dummy-secret-for-tests"
_STATUS = {"ExpiredToken": "400 Bad Request", "NotImplemented": "501 Not Implemented"}


class Server:
    """moto's S3, which counts requests, and refuses those for which `before` is true.

    `before` gets the method and the path, which for a listing ends in its prefix. It may give the
    error's code.
    """

    def __init__(self):
        from moto.server import create_backend_app

        self._app = create_backend_app("s3")
        self.reset()

    def reset(self):
        self.before, self.page_size, self.requests = None, None, Counter()
        self.takes_conditions = True

    def __call__(self, request, respond):
        is_listing = "list-type" in request["QUERY_STRING"]
        method = "LIST" if is_listing else request["REQUEST_METHOD"]
        self.requests[method] += 1
        if is_listing and self.page_size:
            request["QUERY_STRING"] += f"&max-keys={self.page_size}"
        path = request["PATH_INFO"]
        if is_listing:
            path = f"{path.rstrip('/')}/{parse_qs(request['QUERY_STRING']).get('prefix', [''])[0]}"
        code = self.before and self.before(method, path)
        if "HTTP_IF_NONE_MATCH" in request and not self.takes_conditions:
            code = "NotImplemented"
        if not code:
            return self._app(request, respond)
        code = "AccessDenied" if code is True else code
        respond(_STATUS.get(code, "403 Forbidden"), [("Content-Type", "application/xml")])
        error = f"<Error><Code>{code}</Code><Message>Not with {SECRET}</Message></Error>"
        return [] if method == "HEAD" else [error.encode()]


class Bucket:
    """A new bucket, seen through boto3 rather than the code under test."""

    def __init__(self, server):
        import boto3

        self.server, self.bucket = server, f"b{uuid.uuid4().hex}"
        self.client = boto3.Session().client("s3")
        self.client.create_bucket(Bucket=self.bucket)

    def url(self, path):
        return f"s3://{self.bucket}/{path}"

    def upload(self, folder, prefix):
        for name, data in contents(folder).items():
            self.client.put_object(Bucket=self.bucket, Key=f"{prefix}/{name}", Body=data)

    def read(self, key):
        return self.client.get_object(Bucket=self.bucket, Key=key)["Body"].read()

    def contents(self, prefix):
        listing = self.client.list_objects_v2(Bucket=self.bucket, Prefix=f"{prefix}/")
        names = [item["Key"].removeprefix(f"{prefix}/") for item in listing.get("Contents", [])]
        own = (MANIFEST, ".gluonaug/")
        return {name: self.read(f"{prefix}/{name}") for name in names if not name.startswith(own)}


@pytest.fixture(scope="module")
def s3_server():
    pytest.importorskip("s3fs")
    pytest.importorskip("moto.server")
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = Server()
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    environment = {
        **{k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "FSSPEC_"))},
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.port}",
        "AWS_ACCESS_KEY_ID": "dummy-key",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "*",
        "no_proxy": "*",
    }
    with mock.patch.dict(os.environ, environment, clear=True):
        yield app
    server.shutdown()


@pytest.fixture
def s3(s3_server):
    s3_server.reset()
    return Bucket(s3_server)
