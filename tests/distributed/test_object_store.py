"""S3 credentials and permissions."""

import pytest
from aiohttp import web

from crawler.distributed.object_store import Bucket, missing_credentials


@pytest.mark.parametrize(
    ("names", "missing"),
    [
        ("", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]),
        ("ACCESS_KEY_ID", ["AWS_SECRET_ACCESS_KEY"]),
        ("WEB_IDENTITY_TOKEN_FILE", ["AWS_ROLE_ARN"]),
        ("CONTAINER_CREDENTIALS_FULL_URI", ["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"]),
        ("WEB_IDENTITY_TOKEN_FILE ROLE_ARN", []),
        ("ROLE_ARN CONTAINER_CREDENTIALS_RELATIVE_URI", []),
        ("CONTAINER_CREDENTIALS_FULL_URI CONTAINER_AUTHORIZATION_TOKEN_FILE", []),
    ],
)
def test_a_source_of_credentials_must_be_complete(names, missing):
    assert missing_credentials({f"AWS_{name}": "x" for name in names.split()}) == missing


def test_a_user_who_may_not_list_the_bucket_can_store_and_read(serve, monkeypatch):
    objects = {}
    headers = {"ETag": '"1"', "Last-Modified": "Tue, 15 Nov 1994 12:45:26 GMT"}

    async def s3(request):
        if request.method == "PUT":
            objects[request.path] = await request.read()
            return web.Response(headers=headers)
        if request.path not in objects:
            return web.Response(status=403)
        return web.Response(body=objects[request.path], headers=headers)

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    bucket = Bucket("s3://archives/tea", serve({"*": s3}).origin)
    digest, size = bucket.put(b"tea", compress=False)
    assert (size, bucket.put(b"tea", compress=False)[1], bucket.get(digest)) == (3, 0, b"tea")
