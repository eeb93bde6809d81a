import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from netsway import NetswayError, read
from netsway.data.limits import require_table
from netsway.runtime import memory

CAPPED = """
import resource, sys, psutil
from netsway import NetswayError, read
print(read(sys.argv[1]))
cap = psutil.Process().memory_info().vms + 300_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        print(read(path))
    except NetswayError as error:
        print(error)
"""


def scattered(rows, agents):
    """A log in which no two time stamps agree."""
    times = pd.date_range("2024-01-01", periods=rows, freq="7s")
    return pd.DataFrame({"time": times, "agent": np.arange(rows) % agents, "opinion": 0.5})


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_under_a_memory_cap_large_input_is_refused_and_small_input_is_read(tmp_path):
    paths = [tmp_path / name for name in ("small.csv", "stamps.csv", "packed.csv.gz")]
    scattered(10, 2).to_csv(paths[0], index=False)
    scattered(50_000, 2_000).to_csv(paths[1], index=False)
    paths[2].write_bytes(gzip.compress(b"1,2,3\n" * 1_000_000) * 100)
    output = subprocess.check_output([sys.executable, "-c", CAPPED, *paths], text=True)
    assert output.count("Observations(2 agents, 10 samples") == 2
    stamps, packed = output.splitlines()[-2:]
    assert stamps.startswith("Pooled the answers")
    assert packed.startswith("Unpacking") and "split the file" in packed


def test_a_nearly_empty_table_is_refused_on_any_machine():
    with pytest.raises(NetswayError, match=r"9\.0 GB.*every="):
        read(scattered(100_000, 10_000), every="1 second")


def test_the_limits_are_above_usual_sizes(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 4e9)
    require_table(2_000, 100_000, 10_000_000, "a file")
    with pytest.raises(NetswayError, match="The limit is"):
        require_table(30_000, 100_000, 3_000_000_000, "a file")
