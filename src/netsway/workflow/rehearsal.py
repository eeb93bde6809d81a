"""The order in which a command's first run compiles. Nothing here affects a result.

A fit learns that answers are noisy only from its first search, which is slow to compile. The filter
is nearly as slow, so it is compiled meanwhile if least squares already shows a hidden state.
"""

import numpy as np

from netsway.analysis.changes.screen import compile_screen_later
from netsway.analysis.verdict import surprises
from netsway.arrays import Array, Indices
from netsway.data.observations import Observations
from netsway.inference.constants import NOISE_STEPS
from netsway.inference.families.numbers import regression
from netsway.inference.infer import fit_network
from netsway.inference.kinds import about_adoption, about_words
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.inference.search.sets import compile_search_ahead
from netsway.runtime.ahead import compile_later, compiling_ahead, until_waiting

_MOST_CELLS = 2_000_000  # Least squares on these takes under half a second.
_SURE = 4.0  # Standard errors. A wrong guess costs more seconds than a right one saves.
_LEAST = 0.03  # Logistic votes are not linear, and give up to 0.02; noisy towns give 0.04 or more.


def rehearse_fit(data: Observations, options: FitOptions, check: bool) -> None:
    """If a first run can compile on two cores, start on all that `data` is likely to need."""
    if options.method != "bayes" or about_words(data, options) or about_adoption(data, options):
        return
    if check:
        compile_later(*surprises.REHEARSAL)
        compile_screen_later(data)
    if not data.binary:
        compile_later(*regression.REHEARSAL)
    compile_search_ahead(options.workers)
    # With gaps, the fit itself starts with the filter.
    small = data.starts[-1] * len(data.agents) <= _MOST_CELLS
    if compiling_ahead() and small and data.complete and not_markov(data.values, data.steps(2)):
        with until_waiting():
            _fit_noisy_answers(data.binary)


def not_markov(values: Array, firsts: Indices) -> bool:
    """Return whether a person's answer foretells their next but one, given all answers between.

    `firsts` are the samples that have two more in their run. The test is of the pooled partial
    correlation, which is 0 under any linear dynamics without a hidden state.
    """
    steps, agents = len(firsts), values.shape[1]
    if steps < max(2 * agents, NOISE_STEPS):
        return False
    between = np.column_stack([values[firsts + 1], np.ones(steps)])
    ends = np.hstack([values[firsts], values[firsts + 2]])
    earlier, later = np.hsplit(ends - between @ np.linalg.lstsq(between, ends)[0], 2)
    scale = np.linalg.norm(earlier, axis=0) * np.linalg.norm(later, axis=0)
    correlation = np.mean(np.vecdot(earlier.T, later.T) / np.maximum(scale, 1e-12))
    return bool(correlation > max(_SURE / np.sqrt(agents * (steps - agents)), _LEAST))


def _fit_noisy_answers(binary: bool) -> None:
    answers = np.random.default_rng(0).random((2 * NOISE_STEPS, 4))
    model = Model("voter" if binary else "degroot", noisy=True)
    data = Observations(answers.round() if binary else answers)
    fit_network(data, FitOptions(workers=1, kept=model))
