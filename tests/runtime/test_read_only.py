DRAWING = """
import sys, networkx, netsway as ns
net = ns.Network.from_networkx(networkx.barbell_graph(4, 0))
ns.plot(net).figure.savefig(sys.argv[1])
print(ns.communities(net).nunique(), ns.__file__)
"""


def test_it_runs_where_neither_package_nor_home_can_be_written(package_copy, run_on_copy, tmp_path):
    # A file in a folder's place stops even a user whom permissions do not.
    for module in list(package_copy.rglob("*.py")):
        (module.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    printed = run_on_copy(DRAWING, tmp_path / "net.png", HOME=str(home))
    assert printed == f"2 {package_copy / '__init__.py'}"
    assert (tmp_path / "net.png").stat().st_size and not list(tmp_path.rglob("*.nbi"))
