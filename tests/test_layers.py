"""Imports point one way, and the model and the features know nothing of I/O."""

import ast
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "streamnb"
# Each part may import those before it.
PURE = ["errors", "limits", "recipe", "results", "mapping", "mail", "events", "compiled", "features", "model"]
STATE = ["config", "database", "log", "store", "schema", "stats", "engine", "retraction"]
FRONT_ENDS = ["files", "terminal", "service", "client", "worker", "backup", "estimators", "evaluation", "server"]
ORDER = [*PURE, *STATE, *FRONT_ENDS, "runtime", "process", "demo", "cli", "__main__", "__init__"]

COMPUTING = {
    *("base64", "binascii", "collections", "contextlib", "decimal", "email", "encodings", "functools", "hashlib"),
    *("html", "importlib", "itertools", "math", "numbers", "re", "secrets", "struct", "typing", "unicodedata"),
    *("llvmlite", "msgspec", "numba", "numpy", "xxhash", "streamnb"),
}


def imports():
    """Each module's dotted name, with each name that it imports, in a function or for typing too."""
    for file in PACKAGE.rglob("*.py"):
        module = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


def part(name):
    return name.split(".")[1]


def test_each_part_imports_only_those_before_it():
    own = [(module, name) for module, name in imports() if name.startswith("streamnb.")]
    assert [pair for pair in own if ORDER.index(part(pair[1])) > ORDER.index(part(pair[0]))] == []


def test_no_modules_import_each_other_in_a_circle():
    modules, sorter = {module for module, _ in imports()}, graphlib.TopologicalSorter()
    for module, name in imports():
        sorter.add(module, *modules & {name, name.rpartition(".")[0]})
    assert set(sorter.static_order()) == modules


def test_the_pure_parts_import_no_io():
    found = {
        (module, name) for module, name in imports() if part(module) in PURE and name.split(".")[0] not in COMPUTING
    }
    assert found == {("streamnb.compiled.jit", "pathlib.Path")}  # for the compiler's cache
