"""The shared deployment as local processes on loopback: `python -m infra.stack FOLDER`."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from secrets import token_hex
from tempfile import mkdtemp
from typing import Self

import httpx
import psutil
import psycopg

from pipelines.processes import child_environment
from siterisk.errors import SiteriskError
from siterisk.runtime.deployment import DATABASE, RAY, TRACKING
from siterisk.runtime.telemetry import OPT_OUTS

HOST, BUCKET = "127.0.0.1", "siterisk"
REMOTE = f"s3://{BUCKET}/dvc"
STORES, RAY_NODES = ("postgres", "s3", "mlflow"), ("ray-head", "ray-node")
REPLICAS = ("service-1", "service-2")
EVERYTHING = (*STORES, *RAY_NODES, *REPLICAS, "worker-1")
_INFRA = Path(__file__).resolve().parent
_SEAWEED = ("master", "volume", "filer", "s3")
_PORTS = ["postgres", "mlflow", "ray-head", "ray-client", *REPLICAS]
_PORTS += [f"{part}{ending}" for part in _SEAWEED for ending in ("", ".grpc")]


def program(name: str) -> str | None:
    """From `make tools`, or else from the PATH."""
    tools = (_INFRA.parent / ".tools" / "bin").resolve()
    return shutil.which(name, path=f"{tools}{os.pathsep}{child_environment()['PATH']}")


class Stack:
    """Starts what is asked for, and starts again whatever ends by itself."""

    def __init__(self, folder: Path, logs: Path | None = None) -> None:
        if missing := [name for name in ("initdb", "postgres", "weed") if not program(name)]:
            raise SiteriskError(f"The stack needs {', '.join(missing)}. Run `make tools`.")
        self.folder, self.logs = folder.resolve(), logs or folder.resolve() / "logs"
        self.folder.mkdir(0o711, exist_ok=True)
        self.logs.mkdir(0o700, exist_ok=True)
        if not (kept := self.folder / "settings.json").exists():
            kept.touch(0o600)
            kept.write_text(json.dumps({"secret": token_hex(16), "ports": _free_ports()}))
        settings = json.loads(kept.read_text())
        self._secret, self.ports = settings["secret"], settings["ports"]
        self.processes: dict[str, psutil.Popen] = {}
        self._changing, self._ending = threading.RLock(), threading.Event()
        self._ray_folder = mkdtemp(prefix="ray", dir="/tmp")  # its sockets need short paths

    def __enter__(self) -> Self:
        threading.Thread(target=self._supervise, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        for name in sorted(self.processes, key=lambda name: name in STORES):
            self.stop(name)
        shutil.rmtree(self._ray_folder, ignore_errors=True)

    def url(self, name: str) -> str:
        return f"http://{HOST}:{self.ports[name]}"

    def database_url(self, name: str = "siterisk") -> str:
        return f"postgresql://siterisk:{self._secret}@{HOST}:{self.ports['postgres']}/{name}"

    @property
    def environment(self) -> dict[str, str]:
        """What points a workspace at the shared stores."""
        return {
            DATABASE: self.database_url(),
            TRACKING: self.url("mlflow"),
            "AWS_ENDPOINT_URL": self.url("s3"),
            "AWS_ACCESS_KEY_ID": "siterisk",
            "AWS_SECRET_ACCESS_KEY": self._secret,
            "AWS_DEFAULT_REGION": "us-east-1",
        }

    @property
    def ray_environment(self) -> dict[str, str]:
        return {RAY: f"ray://{HOST}:{self.ports['ray-client']}"} | self._ray_token

    @property
    def _ray_token(self) -> dict[str, str]:
        return {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": self._secret}

    def start(self, *names: str) -> None:
        """Returns once they answer. Each begins when the ones that it needs do."""
        first = [name for name in names if name in ("postgres", "s3", "ray-head")]
        for group in (first, [name for name in names if name not in first]):
            for name in group:
                self._launch(name)
            self.await_ready(*group)

    def kill(self, name: str) -> None:
        """Only the process itself, as a crash would. It is started again."""
        with suppress(psutil.NoSuchProcess):
            self.processes[name].kill()

    def stop(self, name: str) -> None:
        with self._changing:
            process = self.processes.pop(name)
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            if name in ("postgres", "s3"):
                process.send_signal(signal.SIGINT)
                psutil.wait_procs([process], 30)
            for one in family:
                with suppress(psutil.NoSuchProcess):
                    one.kill()
            psutil.wait_procs(family, 2)

    def _supervise(self) -> None:
        while not self._ending.wait(0.5):
            with self._changing, suppress(OSError):  # such as a full disk
                for name, process in list(self.processes.items()):
                    if process.poll() is not None and not self._ending.is_set():
                        self._launch(name)

    def _launch(self, name: str) -> None:
        (home := self.folder / name).mkdir(0o700, exist_ok=True)
        command, settings = self._command(name, home)
        inherited = {
            key: value
            for key, value in child_environment().items()
            if not key.startswith(("AWS_", "RAY_", "MLFLOW_", DATABASE))
        }
        with (self.logs / f"{name}.log").open("a") as log, self._changing:
            self.processes[name] = psutil.Popen(
                [str(program(command[0])), *map(str, command[1:])],
                cwd=home,
                env=inherited | OPT_OUTS | settings,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                user=_postgres_user() if name == "postgres" else None,
            )

    def _command(self, name: str, home: Path) -> tuple[list[str], dict[str, str]]:
        port = self.ports.get(name)
        if name == "postgres":
            self._initialise_postgres(home)
            options = f"-D data -p {port} -h {HOST} -c unix_socket_directories="
            return ["postgres", *options.split()], {}
        if name == "s3":
            ports = [
                f"-{part}.port{ending}={self.ports[part + ending]}"
                for part in _SEAWEED
                for ending in ("", ".grpc")
            ]
            options = (
                f"server -dir=. -ip={HOST} -ip.bind={HOST} -s3 -s3.ip.bind={HOST} "
                "-s3.port.iceberg=0 -master.telemetry=false -master.volumeSizeLimitMB=1024 "
                "-master.electionTimeout=1s -volume.max=100 -volume.preStopSeconds=0 "
                "-volume.minFreeSpace=0 -filer.localSocket=filer.sock -s3.localSocket=s3.sock"
            )
            return ["weed", *options.split(), *ports], self.environment
        if name == "mlflow":
            options = f"--host {HOST} --port {port} --workers 1"
            script = str(_INFRA / "images/start-mlflow.sh")
            store = self.database_url("mlflow").replace("postgresql:", "postgresql+psycopg:")
            return [script, *options.split()], self.environment | {
                "MLFLOW_BACKEND_STORE_URI": store,
                "MLFLOW_ARTIFACTS_DESTINATION": f"s3://{BUCKET}/mlflow",
                "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            }
        if name in RAY_NODES:
            # Without this, on Linux too, Ray puts the machine's outer address for loopback.
            settings = self._ray_token | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
            settings["RAY_health_check_period_ms"] = "1000"
            settings["GRPC_ENABLE_FORK_SUPPORT"] = "0"  # or some clients fail to connect
            if name == "ray-node":
                script = str(_INFRA / "ray_node.py")
                return ["python", script, f"{HOST}:{self.ports['ray-head']}"], settings
            options = (
                f"start --block --head --node-ip-address {HOST} --port {port} --num-cpus 1 "
                f"--ray-client-server-port {self.ports['ray-client']} --include-dashboard false "
                "--object-store-memory 500000000 --dashboard-agent-listen-port 0 "
                "--min-worker-port 0 --max-worker-port 0 --disable-usage-stats"
            )
            return ["ray", *options.split(), "--temp-dir", self._ray_folder], settings
        if not (home / "params.yaml").exists():
            _run("siterisk", "init", str(home), "--remote", REMOTE)
        if name in REPLICAS:
            return ["siterisk", "serve", "--no-worker", "--port", str(port)], self.environment
        on_ray = self.ray_environment if "ray-head" in self.processes else {}
        return ["siterisk", "worker"], self.environment | on_ray

    def _initialise_postgres(self, home: Path) -> None:
        if not (home / "data").exists():
            (password := home / "password").write_text(self._secret)
            if user := _postgres_user():
                shutil.chown(home, user)
            options = [
                "--username=siterisk",
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--no-sync",
            ]
            _run("initdb", *options, f"--pwfile={password}", str(home / "data"), user=user)
            password.unlink()

    def _is_ready(self, name: str) -> bool:
        with suppress(OSError, httpx.TransportError, psycopg.OperationalError):
            if name == "postgres":
                with psycopg.connect(self.database_url("postgres"), autocommit=True) as server:
                    for database in ("siterisk", "mlflow"):
                        with suppress(psycopg.errors.DuplicateDatabase):
                            server.execute(f"CREATE DATABASE {database}")
            elif name == "ray-head":
                socket.create_connection((HOST, self.ports["ray-client"])).close()
            elif name == "ray-node":
                return any(one.name() == "raylet" for one in self.processes[name].children())
            elif name in self.ports:
                path = {"s3": "status", "mlflow": "health"}.get(name, "readyz")
                return httpx.get(f"{self.url(name)}/{path}", trust_env=False).is_success
            return True
        return False

    def await_ready(self, *names: str) -> None:
        deadline = time.monotonic() + 240
        for name in names:
            while not self._is_ready(name):
                if time.monotonic() > deadline:
                    raise SiteriskError(f"{name} did not start. See {self.logs / name}.log.")
                time.sleep(0.2)


def _postgres_user() -> str | None:
    """PostgreSQL refuses to run as root."""
    return "nobody" if os.geteuid() == 0 else None


def _run(name: str, *arguments: str, user: str | None = None) -> None:
    command = [str(program(name)), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, text=True, user=user, cwd="/")
    except PermissionError:
        raise SiteriskError(f"The user {user} cannot run {command[0]}. Do not be root.") from None
    if done.returncode:
        raise SiteriskError(f"`{name}` failed. {done.stderr.strip()}")


def _free_ports() -> dict[str, int]:
    """Below those that outgoing connections take, or one could have it during a restart."""
    ports: list[int] = []
    with ExitStack() as held:
        while len(ports) < len(_PORTS):
            with suppress(OSError):
                port = 10_000 + int(token_hex(2), 16) % 20_000
                held.enter_context(socket.create_server((HOST, port)))
                ports.append(port)
    return dict(zip(_PORTS, ports, strict=True))


def main(folder: Path) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Stack(folder) as stack:
        stack.start(*EVERYTHING)
        (file := stack.folder / "env").touch(0o600)
        settings = (stack.environment | stack.ray_environment).items()
        file.write_text("".join(f"export {key}={shlex.quote(value)}\n" for key, value in settings))
        print(*(f"{name}: {stack.url(name)}" for name in (*REPLICAS, "mlflow")), sep="\n")
        print(
            f"To use it: . {file}; siterisk init ws --remote {REMOTE}\nCtrl-C ends it.", flush=True
        )
        threading.Event().wait()


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except SiteriskError as error:
        sys.exit(f"Error: {error}")
