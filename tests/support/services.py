"""A real PostgreSQL and a real S3 server, on loopback, in temporary folders."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psycopg
from obstore.exceptions import BaseError
from obstore.store import S3Store


class Missing(Exception):
    """The server's program is not installed."""


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def until(condition, seconds=60):
    """Polls `condition` until it returns a true value, and returns that value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {seconds} s"
        time.sleep(0.05)
    return found


class _Server:
    # This is a name and not a number, because Windows lacks these signals and must be able to import the module.
    _STOP_SIGNAL: str
    _process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, cwd=self._folder, **self._options)
        until(lambda: self._process.poll() is not None or self._is_ready())
        assert self._process.poll() is None, (self._folder / "log").read_text()[-2000:]

    @property
    def pid(self):
        return self._process.pid

    def stop(self):
        """Stops the server at once, as a crash would."""
        self._process.send_signal(signal.Signals[self._STOP_SIGNAL])
        self._process.wait()


class Postgres(_Server):
    _STOP_SIGNAL = "SIGQUIT"

    def __init__(self, **settings):
        programs = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
        if not (initdb := next(filter(None, programs), None)):
            raise Missing("PostgreSQL is not installed: apt-get install postgresql")
        self._folder, (self.port,) = Path(tempfile.mkdtemp(prefix="postgres-")), free_ports(1)
        self.password = secrets.token_hex(8)
        (self._folder / "password").write_text(self.password)
        # PostgreSQL refuses to run as root.
        self._options = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self._options:
            shutil.chown(self._folder, "nobody")
        create_cluster = [
            initdb,
            "-D",
            "data",
            "-U",
            "crawler",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]
        subprocess.run(create_cluster, check=True, capture_output=True, cwd=self._folder, **self._options)
        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": "", **settings}
        self._command = [
            Path(initdb).with_name("postgres"),
            "-D",
            "data",
            *(f"--{key}={value}" for key, value in settings.items()),
        ]

    def connect(self, name="postgres"):
        return psycopg.connect(self.url(name), password=self.password, autocommit=True, connect_timeout=5)

    def _is_ready(self):
        with suppress(psycopg.OperationalError), self.connect():
            return True

    def url(self, name):
        return f"postgresql://crawler@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"crawl_{secrets.token_hex(4)}"
        with self.connect() as db:
            db.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class _SeaweedStorage(_Server):
    """The master, volume server and filer of SeaweedFS, in one process."""

    _STOP_SIGNAL = "SIGKILL"

    def __init__(self, weed, ports):
        self._folder, self._options = Path(tempfile.mkdtemp(prefix="seaweed-")), {}
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        ports = dict(zip(names, ports, strict=True))
        self._filer_port = ports["filer.port"]
        self.filer_address = f"127.0.0.1:{ports['filer.port']}.{ports['filer.port.grpc']}"
        self._command = [
            *(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64"),
            *("-volume.max=30", "-volume.minFreeSpace=100MiB", "-filer", "-filer.localSocket=filer.sock"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]

    def _is_ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._filer_port)):
            return True


class SeaweedFS(_Server):
    """An S3 server. `stop` and `start` act on its S3 gateway, which is all that a client can see.

    The storage behind the gateway keeps running, because it delays writes for 15 seconds after every start.
    """

    _STOP_SIGNAL = "SIGKILL"

    def __init__(self):
        if not (weed := shutil.which("weed") or shutil.which("weed", path=Path(__file__).parents[2] / ".tools/bin")):
            raise Missing("SeaweedFS is not installed: micromamba create -p .tools -c conda-forge seaweedfs")
        self._folder, self._options = Path(tempfile.mkdtemp(prefix="seaweed-s3-")), {}
        self.keys = {"AWS_ACCESS_KEY_ID": "crawler", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(8)}
        credentials = dict(zip(("accessKey", "secretKey"), self.keys.values(), strict=True))
        identity = {"name": "crawler", "credentials": [credentials], "actions": ["Admin", "Read", "Write", "List"]}
        (self._folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        port, grpc_port, *storage_ports = free_ports(8)
        self._storage = _SeaweedStorage(weed, storage_ports)
        self.endpoint = f"http://127.0.0.1:{port}"
        self._command = [
            *(weed, "s3", "-config=s3.json", f"-filer={self._storage.filer_address}", "-localSocket=s3.sock"),
            *("-ip.bind=127.0.0.1", f"-port={port}", f"-port.grpc={grpc_port}", "-port.iceberg=0"),
        ]

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self._storage)
            self.start()
            self._stop_storage = stack.pop_all()
        return self

    def __exit__(self, *_):
        with self._stop_storage:
            super().__exit__()

    def _is_ready(self):
        """Tries a write. SeaweedFS creates the bucket when an administrator first writes to it."""
        keys = {name.lower(): value for name, value in self.keys.items()}
        store = S3Store(
            "crawls",
            endpoint=self.endpoint,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
            **keys,
        )
        with suppress(BaseError, OSError):
            return store.put("ready", b"ready")

    def new_place(self):
        """Returns the `storage` keys for an unused prefix in the bucket."""
        return {"blobs": f"s3://crawls/{secrets.token_hex(4)}", "endpoint": self.endpoint}
