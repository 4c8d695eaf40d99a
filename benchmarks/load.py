"""Steady load on one route, with wrk."""

import json
import re
import subprocess
from tempfile import NamedTemporaryFile

import httpx


def load(
    url: str, body: dict, connections: int, seconds: int, headers: dict[str, str]
) -> tuple[float, float, float]:
    """Successful requests a second, and the median and 99th percentile in milliseconds."""
    httpx.post(url, json=body, headers=headers, timeout=60).raise_for_status()
    with NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(
            f"wrk.method = 'POST'; wrk.body = [==[{json.dumps(body)}]==]\n"
            "wrk.headers['Content-Type'] = 'application/json'\n"
            "done = function(all, latency) print('RESULT', all.requests - all.errors.status,"
            " all.duration, latency:percentile(50), latency:percentile(99)) end"
        )
        script.flush()
        command = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}",
            "--timeout=30",
            "-s",
            script.name,
        ]
        command += [f"-H{name}: {value}" for name, value in headers.items()]
        output = subprocess.run([*command, url], capture_output=True, text=True, check=True).stdout
    good, microseconds, median, slowest = map(float, re.search(r"RESULT(.*)", output)[1].split())
    httpx.post(url, json=body, headers=headers, timeout=60)  # drains its queue for the next
    return good / microseconds * 1e6, median / 1e3, slowest / 1e3
