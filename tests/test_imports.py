"""How the source's modules depend on each other and on libraries."""

import ast
from graphlib import TopologicalSorter

import grimp

from tests.support import ROOT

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
