"""Rules on imports that hold between files. pyproject.toml has those between layers."""

import ast
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from types import SimpleNamespace

import netsway

SOURCE = Path(netsway.__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (SOURCE / "netsway").rglob("*.py")
}


@cache
def parsed(path):
    tree = ast.parse(path.read_bytes())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    classes = [node.name for node in tree.body if isinstance(node, ast.ClassDef)]
    return SimpleNamespace(imports=imports, classes=classes)


def imported(path):
    """Yield every name that a file imports, inside functions and for annotations too."""
    for node in parsed(path).imports:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        else:
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_files_import_each_other_in_a_circle():
    graph = {
        module: {name if name in MODULES else name.rpartition(".")[0] for name in imported(path)}
        for module, path in MODULES.items()
        if module != "netsway"  # It lists the public names, and loads them on first use.
    }
    order = list(TopologicalSorter(graph).static_order())  # Its error names the circle.
    assert order.index("netsway.errors") < order.index("netsway.runtime.pool")


def test_every_kernel_is_compiled_through_one_module():
    compilers = {
        "numba",
        *(f"numba.{name}" for name in ("njit", "jit", "vectorize", "guvectorize")),
    }
    users = {module for module, path in MODULES.items() if compilers & set(imported(path))}
    assert users == {"netsway.runtime.jit"}


def test_no_two_classes_share_a_name():
    names = Counter(name for path in MODULES.values() for name in parsed(path).classes)
    assert [name for name, count in names.items() if count > 1] == []
