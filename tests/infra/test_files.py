"""The deployment files, as far as tools can check them without a container engine."""

import json
import re

import pytest
from ruamel.yaml import YAML

from infra.stack import program
from siterisk import __version__
from tests.support import ROOT, Folder

INFRA = Folder(ROOT / "infra")
PARTS = {"postgres", "s3", "mlflow", "ray-head", "ray-node", "service", "worker"}
SECRETS = {"POSTGRES_PASSWORD": "a", "S3_SECRET": "b", "RAY_TOKEN": "c"}


def tool(name):
    return program(name) or pytest.skip(f"{name} is not installed; see docs/development.md")


def test_compose_is_valid_and_starts_only_with_every_secret():
    command = (tool("docker-compose"), "config", "--format", "json")
    services = json.loads(INFRA.run(*command, env=SECRETS).stdout)["services"]
    assert set(services) == PARTS and services["service"]["deploy"]["replicas"] == 2
    assert services["service"]["image"] == f"siterisk:{__version__}"
    ports = [port for one in services.values() for port in one.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    for name in SECRETS:
        assert name in INFRA.run(*command, env=SECRETS | {name: ""}, fails=True).stderr


def test_the_manifests_fit_kubernetes_schemas_and_are_hardened(tmp_path):
    (file := tmp_path / "all.yaml").write_text(INFRA.run(tool("kustomize"), "build").stdout)
    INFRA.run("kubernetes-validate", "--strict", file)
    objects = list(YAML(typ="safe").load_all(file))
    assert "Secret" not in {one["kind"] for one in objects}
    pods = {
        one["metadata"]["name"]: one["spec"]["template"]["spec"]
        for one in objects
        if one["kind"] in ("Deployment", "StatefulSet")
    }
    assert set(pods) == PARTS
    for pod in pods.values():
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"] and pod["securityContext"]["runAsUser"]
        assert container["livenessProbe"] and container["resources"]["limits"]["memory"]
        for variable in container["env"]:
            if re.search("PASSWORD|SECRET|TOKEN", variable["name"]):
                assert "secretKeyRef" in variable["valueFrom"]


def test_the_images_copy_what_exists_and_start_in_a_workspace(tmp_path):
    allowed = (ROOT / ".dockerignore").read_text().splitlines()
    for file in INFRA.path.glob("images/Dockerfile*"):
        text = file.read_text()
        assert "\nUSER 10001\n" in text
        for line in re.findall(r"^COPY (.*) \S+$", text, re.MULTILINE):
            assert all((ROOT / one).exists() and f"!{one}" in allowed for one in line.split())
    start, remote = INFRA / "images/start.sh", {"DVC_REMOTE": "s3://bucket/dvc"}
    for _ in range(2):
        assert (
            "s3://bucket/dvc" in Folder(tmp_path, remote).run(start, "dvc", "remote", "list").stdout
        )


def test_each_alert_fires_when_it_should_and_each_panel_parses(tmp_path):
    Folder(INFRA / "monitoring").run(tool("promtool"), "test", "rules", "alerts.test.yaml")
    panels = json.loads((INFRA / "monitoring/grafana.json").read_text())["panels"]
    rules = [{"record": f"panel{one['id']}", "expr": one["targets"][0]["expr"]} for one in panels]
    YAML().dump({"groups": [{"name": "panels", "rules": rules}]}, tmp_path / "panels.yaml")
    INFRA.run(tool("promtool"), "check", "rules", tmp_path / "panels.yaml")
    INFRA.run(tool("promtool"), "check", "config", "--syntax-only", "monitoring/prometheus.yaml")
