import hashlib
import io
import tarfile
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from toxigen_assets.errors import UserError
from toxigen_assets.tables import downloads, limits
from toxigen_assets.tables.downloads import Download, fetch_pinned
from toxigen_assets.tables.fetched import fetching_once
from toxigen_assets.tables.labelled import read_labelled, read_texts
from toxigen_assets.tables.public_sets import PUBLIC_SETS
from toxigen_assets.tables.table_source import TableSource

BODY = b"post,offensiveYN\nhello,0.5\n"
SHA256 = hashlib.sha256(BODY).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        if self.server.status is None:
            self.rfile.read()  # Silent until the client hangs up.
            return
        self.send_response(self.server.status)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("TOXIGEN_DATA_DIR", raising=False)
    monkeypatch.setattr(downloads, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.headers, server.body, server.requests = 200, {}, BODY, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_pinned_file_is_fetched_once_and_again_when_damaged(server):
    download = Download(f"{server.url}/a.csv", SHA256)
    fetch_pinned(download)
    fetch_pinned(download).write_text("damaged")
    assert len(server.requests) == 1
    assert fetch_pinned(download).read_bytes() == BODY


@pytest.mark.parametrize(
    ("download", "headers", "message"),
    [
        ({"sha256": "0" * 64}, {}, "checksum"),
        ({}, {"Content-Length": 999}, "Cannot download"),
        ({"member": "b.csv"}, {}, "damaged"),
    ],
)
def test_a_tampered_or_cut_download_leaves_nothing(server, tmp_path, download, headers, message):
    server.headers = headers
    with pytest.raises(UserError, match=message):
        fetch_pinned(Download(f"{server.url}/a.csv", **download))
    assert not files_in(tmp_path)


def test_a_public_set_comes_from_the_data_folder_before_its_archive(server, tmp_path, monkeypatch):
    packed, entry = io.BytesIO(), tarfile.TarInfo("../SBIC.v2.agg.tst.csv")
    entry.size = len(BODY)
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(BODY))
    server.body = packed.getvalue()
    download = Download(f"{server.url}/a.tgz", SHA256, "SBIC.v2.agg.tst.csv")
    rules = PUBLIC_SETS["sbic"].model_copy(update={"download": download})
    monkeypatch.setitem(PUBLIC_SETS, "sbic", rules)
    assert read_labelled(TableSource(path="sbic"), tmp_path).split.tolist() == ["test"]

    (tmp_path / "sbic").mkdir()
    (tmp_path / "sbic/SBIC.v2.agg.dev.csv").write_bytes(BODY)
    monkeypatch.setenv("TOXIGEN_DATA_DIR", str(tmp_path))
    assert read_labelled(TableSource(path="sbic"), tmp_path).split.tolist() == ["dev"]


def test_the_hub_token_goes_to_the_hub_alone(server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    monkeypatch.setattr(downloads, "HUB", f"{server.url}/hub/")
    fetch_pinned(Download(f"{server.url}/hub/a.csv"))
    fetch_pinned(Download(f"{server.url}/other/a.csv"))
    assert [headers["Authorization"] for headers in server.requests] == ["Bearer made-up", None]


def test_a_users_url_is_fetched_afresh_and_not_kept(server, tmp_path):
    source = TableSource(path=f"{server.url}/export?format=csv")
    server.headers = {"Content-Type": "text/csv; charset=utf-8"}
    with fetching_once():
        read_texts(source, tmp_path)
        server.body = b"text\nnew\n"
        assert read_texts(source, tmp_path) == ["hello"]
    assert not files_in(tmp_path)
    assert read_texts(source, tmp_path) == ["new"]
    assert not files_in(tmp_path)


@pytest.mark.parametrize(
    ("status", "headers", "message"),
    [
        (403, {}, "HTTP 403"),
        (None, {}, "Timeout"),
        (200, {"Content-Type": "text/html"}, "web page"),
        (200, {"Content-Length": 10**10}, "limit"),
        (200, {}, "limit"),
    ],
)
def test_failures_keep_secrets(server, tmp_path, monkeypatch, status, headers, message):
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.1 if status is None else 30)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10 if message == "limit" else 1000)
    server.status, server.headers = status, headers
    url = server.url.replace("//", "//me:secret@") + "/a.csv?token=secret"
    with pytest.raises(UserError, match=rf"/a\.csv.*{message}") as error:
        read_texts(TableSource(path=url), tmp_path)
    assert "secret" not in str(error.value)
    assert not files_in(tmp_path)
