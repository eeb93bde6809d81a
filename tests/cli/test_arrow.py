import gzip
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from netsway.cli import arrow
from netsway.cli.app import app
from tests.cli.running import netsway

pytest.importorskip("pyarrow")


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [
        ("infer opinions.csv --candidates ties.csv --decimal . --drivers rain", False),
        ("infer ties.parquet", True),
        ("infer opinions.csv --candidates ties.parquet", True),
        ("plan ties.csv --goal 1 --exclude ties.parquet", True),
        ("effect opinions.csv --covariates ties.parquet", True),
        ("rank misnamed.csv", True),
        ("rank packed.csv", True),
        ("rank .", True),
        ("rank long.csv", True),
        ("infer opinions.csv --scheduler somewhere", True),
        ("app opinions.csv", True),
    ],
)
def test_pyarrow_stays_for_any_job_that_may_use_it(chain, arguments, needed):
    pd.read_csv("ties.csv").to_parquet("ties.parquet")
    Path("misnamed.csv").write_bytes(parquet := Path("ties.parquet").read_bytes())
    Path("packed.csv").write_bytes(gzip.compress(parquet))
    Path("long.csv").write_bytes(b"a,b\n" * (arrow.LONG_BYTES // 4))
    name, *flags = arguments.split()
    assert arrow.may_need_pyarrow(app.commands[name].make_context(name, flags).params) == needed


def test_a_short_table_gives_the_same_answer_without_loading_pyarrow(chain):
    program = (
        "import sys; from netsway.cli.app import main; main(); assert not sys.modules['pyarrow']"
    )
    arguments = ["rank", "ties.csv", "--format", "csv"]
    ran = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert (ran.returncode, ran.stdout.decode()) == (0, netsway(*arguments).out)
