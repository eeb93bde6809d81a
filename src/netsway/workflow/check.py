"""The verdict on one fit, worked out when it is first called for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netsway.analysis.validation import Validation, judge
from netsway.arrays import Array
from netsway.data.observations import Observations
from netsway.inference.options import FitOptions
from netsway.model.findings import Verdict
from netsway.model.network import Network


@dataclass(eq=False)
class Check:
    data: Observations
    network: Network
    options: FitOptions
    _votes: Array | None = None  # Packed, in place of the data's values.

    def __call__(self) -> Verdict:
        found = self.validation
        ruled_out = None if np.isnan(found.ruled_out) else found.ruled_out
        return Verdict(found.finding, found.verdict, ruled_out)

    def copy_data(self) -> None:
        """Stop sharing the answers with a caller who may change them before the check is made."""
        if (data := self.data).events is not None:
            return
        values = data.values
        if data.binary and data.complete:
            self._votes = np.packbits(values if values.itemsize == 1 else values == 1)
            values = values[:0]
        self.data = data.replace(values=values.copy(), complete=data.complete)

    @cached_property
    def validation(self) -> Validation:
        data = self.data
        if self._votes is not None:
            shape = data.starts[-1], len(data.agents)
            votes = np.unpackbits(self._votes, count=shape[0] * shape[1]).reshape(shape)
            data = data.replace(values=votes.astype(data.values.dtype), complete=True)
        # By now the cluster may be gone, and the answer does not depend on it.
        return judge(data, self.network, replace(self.options, client=None))
