"""Stand-ins for missing answers, for those who listen to the people who skipped a wave."""

import numpy as np

from netsway.arrays import Array
from netsway.inference.pooled.numbers.survey import Survey


class Imputer:
    """The best linear guess from a respondent's other answers, with their level unknown (kriging).

    Opinions keep the share `kept` of a deviation for a step. `noise` is the variance of an answer's
    noise over that of the opinions.
    """

    def __init__(self, survey: Survey, kept: float, noise: float) -> None:
        every = np.arange(len(survey.answers))
        alike = kept ** np.abs(every[:, None] - every)
        self._blocks = []
        for block, waves in survey.patterns:
            if (count := len(waves)) == len(every):
                continue
            gaps = np.delete(every, waves)
            system, wanted = np.ones((count + 1, count + 1)), np.ones((count + 1, len(gaps)))
            system[:count, :count] = alike[waves[:, None], waves] + noise * np.eye(count)
            system[count, count], wanted[:count] = 0, alike[waves[:, None], gaps]
            self._blocks.append((block, waves, gaps, np.linalg.solve(system, wanted)[:count].T))

    def fill(self, values: Array) -> Array:
        """Overwrite the gaps in contiguous `values` [wave, respondent, column], and return them."""
        flat, width = values.reshape(len(values), -1), values.shape[2]
        for block, waves, gaps, weights in self._blocks:
            cells = slice(block.start * width, block.stop * width)
            flat[gaps, cells] = weights @ flat[waves, cells]
        return values
