import gzip
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from netsway import NetswayError, read
from netsway.data.limits import require_table
from netsway.runtime import memory

CAPPED = """
import resource, sys, psutil
from netsway import NetswayError, read
import networkx, openpyxl, pyreadstat, scipy.io
read(sys.argv[1])
cap = psutil.Process().memory_info().vms + 300_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        print(read(path).summary)
    except NetswayError as error:
        print(error)
"""


def scattered(rows, agents):
    """A log in which no two time stamps agree."""
    times = pd.date_range("2024-01-01", periods=rows, freq="7s")
    return pd.DataFrame({"time": times, "agent": np.arange(rows) % agents, "opinion": 0.5})


def write_large(folder):
    """Write files that are small on disk, and would each take more than the cap to read."""
    (folder / "wide.csv").write_text("\n".join([",".join(["7"] * 1_000_000)] * 2))
    (folder / "spaced.txt").write_text("A title\n" + "\n".join(["7 " * 1_000_000] * 2))
    (folder / "packed.csv.gz").write_bytes(gzip.compress(b"1,2,3\n" * 1_000_000) * 100)
    (folder / "rows.jsonl.gz").write_bytes(gzip.compress(b'{"time":1}\n' * 1_000_000) * 4)
    (folder / "ties.graphml.gz").write_bytes(gzip.compress(b"<graphml>" + b"<node/>" * 4_000_000))
    (folder / "lonely.net").write_text("*Vertices 2000000000\n*Arcs\n1 2\n")
    (folder / "lonely.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n90000000 90000000 1\n1 2 1\n"
    )
    for name, member in (("table.zip", "table.csv"), ("book.xlsx", "[Content_Types].xml")):
        with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(member, b"1,2,3\n" * 25_000_000)
    zeros = pd.DataFrame(np.zeros((2_000_000, 8), np.int8), columns=list("abcdefgh"))
    zeros.to_parquet(folder / "zeros.parquet")
    zeros.to_stata(folder / "zeros.dta", write_index=False)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_under_a_memory_cap_large_input_is_refused_and_small_input_is_read(tmp_path):
    write_large(tmp_path)
    large = sorted(tmp_path.iterdir())
    scattered(10, 2).to_parquet(small := tmp_path / "small.parquet")
    scattered(50_000, 2_000).to_csv(log := tmp_path / "log.csv", index=False)
    command = [sys.executable, "-c", CAPPED, small, log, *large]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert lines[0].startswith("Read 2 agents") and lines[1].startswith("Read 2,000 agents")
    for path, line in zip(large, lines[2:], strict=True):
        assert path.name in line and re.search("needs .*B of memory|limit is 250,000", line)


def test_a_nearly_empty_table_is_refused_on_any_machine():
    with pytest.raises(NetswayError, match=r"9\.0 GB.*every="):
        read(scattered(100_000, 10_000), every="1 second")


def test_the_limits_are_above_usual_sizes(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 4e9)
    require_table(2_000, 100_000, 10_000_000, "a file")
    with pytest.raises(NetswayError, match="The limit is"):
        require_table(30_000, 100_000, 3_000_000_000, "a file")
