"""How the source's modules depend on each other and on libraries."""

import ast
import shutil
import sys
from graphlib import TopologicalSorter
from importlib import metadata

import grimp
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pipelines.release.requirements import SERVING
from tests.support import ROOT, Folder

PACKAGES = ("siterisk", "training", "serving", "pipelines")


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {one: graph.find_modules_directly_imported_by(one) - {one} for one in graph.modules}
    imports["siterisk"] = set()  # it names the Python API, and loads that only when asked
    imports["pipelines.cli"] = set()  # it gathers the commands
    assert len(list(TopologicalSorter(imports).static_order())) > 200


def test_nothing_private_is_imported():
    names = [
        f"{getattr(node, 'module', '')}.{alias.name}"
        for package in (*PACKAGES, "infra")
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    assert [name for name in names if "._" in name.replace(".__", "")] == []


def test_a_bento_needs_only_the_libraries_that_it_lists(model, tmp_path):
    listed, waiting = set(), list(SERVING)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in listed:
            listed.add(name)
            needs = map(Requirement, metadata.requires(name) or ())
            waiting += [one.name for one in needs if not one.marker or one.marker.evaluate()]
    lacking = [
        module
        for module, packages in metadata.packages_distributions().items()
        if listed.isdisjoint(map(canonicalize_name, packages)) and module not in PACKAGES
    ]
    shutil.copytree(model.predictor.bundle.folder, tmp_path / "injury/1")
    script = (
        f"import sys, pathlib; sys.modules.update(dict.fromkeys({lacking} - sys.modules.keys()))\n"
        "from starlette.testclient import TestClient\n"
        "from serving.service import pinned_service\n"
        "app = pinned_service(pathlib.Path()).to_asgi()\n"
        "with TestClient(app, 'http://localhost', client=('127.0.0.1', 1)) as http:\n"
        "    (one,) = http.get('/models').json()['models']\n"
        "    asked = http.post('/predict', json={'model': 'injury', 'records': [one['example']]})\n"
        "    print(asked.status_code, http.get('/windows').status_code)"
    )
    assert Folder(tmp_path).run(sys.executable, "-c", script).stdout == "200 409\n"
