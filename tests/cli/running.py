"""Run the command line inside the test's own process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pandas as pd

from netsway.cli.app import run


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), keep_default_na=False, na_values=[""])

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def netsway(*arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        status = run([str(argument) for argument in arguments])
    return Ran(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
