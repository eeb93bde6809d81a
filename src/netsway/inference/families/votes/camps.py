"""Camps of voters, each with news of its own.

Fellow members show where their camp's news stands, and so look like sources. A series that all may
hear costs everybody a loading, which weak news cannot pay for. So each person hears only one.
"""

from collections.abc import Iterator

import numpy as np

from netsway.arrays import Indices
from netsway.inference.constants import LONGEST, MOST_SERIES, most_news
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.series import centred, unit

_REASSIGNMENTS = 4


def divisions(panel: BitPanel) -> Iterator[Indices]:
    """Yield each person's camp among two, three and more, by k-means on the answers.

    The first centres are people who differ most on the main components (Damle et al. 2019).
    """
    from scipy.linalg import qr

    answers = panel.answers(slice(None), LONGEST)
    answers = unit(centred(answers, np.isfinite(answers)))
    axes = np.linalg.svd(answers, full_matrices=False)[0]
    for count in range(2, min(most_news(len(answers), MOST_SERIES), axes.shape[1]) + 1):
        main = axes[:, :count]
        camp = (main @ unit(main[qr(main.T, pivoting=True)[2][:count]]).T).argmax(axis=1)
        for _ in range(_REASSIGNMENTS):
            member = camp[:, None] == np.arange(count)
            sums = member.T @ answers
            # Each is matched with the other members, or everybody would stay where they are.
            match = answers @ sums.T
            lengths = np.vecdot(sums, sums) - member * (2 * match - 1)
            camp = ((match - member) / np.sqrt(np.maximum(lengths, 1))).argmax(axis=1)
        yield np.unique(camp, return_inverse=True)[1]
