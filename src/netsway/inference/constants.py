"""The numbers that decide which models are weighed and how, each with its reason."""

import math

# Priors over models

# The prior odds against each optional part, and against the less usual dynamics, in nats. It takes
# strong evidence, a Bayes factor of 20, to overcome them (Kass and Raftery 1995).
PART = math.log(20)
FAINT_TIES = 3  # A listener may have this many unseen ties, each of about one standard error.
TIE_PRIOR_PARAMETERS = 4  # The density, the share returned, and the weights' mean and spread.
WORTH_A_FORECAST = 0.05  # Less likely ties are listed and drawn, but left out of the mean network.

# Which models can be told apart

MOST_LEVELS = 11  # Up to a scale of 0 to 10, answers are ordered steps. Finer ones are numbers.
MOST_NEWS = 4  # For votes. Each series of news costs a loading a person, and its square in time.
AUDIENCE = 5  # People for each further series. What moves fewer is no different from a few ties.
SMALLEST_CROWD = 20  # In a smaller group, the mean opinion is nearly a sum of a few ties.
SPEAKER_STEPS = (4, 16)  # With fewer, any speaker fits; with more, single ties find the speaker.
# Among many people, somebody's few answers match the news or the mean by chance, and the fit of
# hidden news is rough. Such a speaker leads by more nats than this in under 1 news town in 20.
SPEAKER_MARGIN = 3 * PART
SHORT_PANEL = 60  # Steps a person. Up to here, first answers still say much about people's levels.
# Picking one source out of n takes log n nats. A step tells at most this many, even where the
# source explains 98% of a listener's change.
MOST_TOLD = 2.0
# With this few steps, a person shows a level of their own and no more. With this many people, the
# common terms are so precise that any shock to a wave would pass for a crowd or a speaker.
FEW_STEPS, WIDE_PANEL = 7, 100
MIXED_ANCHOR = 0.5  # One step cannot tell how much of a change lasts. This prior takes the middle.
TREND = 0.05  # The usual lasting drift of a wave, in deviations. Larger moves are mostly shocks.
MOST_WEIGHED = 300  # Sources a listener. Up to here a short panel has no screen, which misleads.
NOISE_STEPS = 20  # With fewer a person, only all people together tell noise from their levels.
WEAK_ANCHOR = 2.5  # Standard errors. Without anchors, a wandering mean seems to revert this much.
HUBER = 2.0  # Residuals count for at most this many deviations: 99% efficient on normal noise.
STICKY = 0.1  # With more answers repeated exactly, Huber's density fits the repeats, not the mean.
NOISIEST = 0.95  # The largest share of a surprise that is noise. At 1, opinions never move.
FLIPS = (0.002, 0.4)  # Chances of a flipped answer. At 0 its slope is infinite; 1/2 shows nothing.
FEWEST_TURNS = 20  # This many changes all fall on people's turns by chance once in a million.
SLOWEST_NEWS = 0.995  # The largest persistence. At 1, the news has no stationary variance.
SLOWEST_SHOCK = 0.95  # That of a person's own shocks. A slower one is a drifting view.

# Which models are worth fitting. These save time, and the evidence still decides.

SURPRISING = 3.5  # Standard errors of a score test: z²/2 then pays for a part and one parameter.
WATCHED, LONGEST = 64, 2000  # Score tests look at this many listeners and steps, at most.
MOST_SERIES = WATCHED // AUDIENCE  # Of news, for numbers. Those listeners can show no more.
STEADY = 0.6  # The share of changes that keep their direction in a smooth series; 0.5 by chance.
MOMENTUM = 0.1  # A second root of people's own series. From here on, it brings false ties.
TRANSIENT = 4  # A first step with this many times the usual variance starts far from rest.
SMALL_GROUP = 30  # Up to here, trying continuous time costs less than testing for it.
RELAYED = 0.05  # With this share of ties no stronger than a path of two, they may be second hand.
DENSE = 0.25  # With this share of all pairs tied, ties can imitate any news.
RUNS_APART = 0.25  # Of the main factor's variance. With less between runs, anchors hardly suffer.
EXACT = 1e-4  # A fit that leaves this share of the changes' variance has nothing more to explain.
NEARLY_EXACT = 1e-2  # What is left is a tenth of a usual change, as rounding may leave.
SEARCH_GAIN = 1.0  # Nats a listener. Further rounds of the search were seen to gain up to 0.4.
TOGETHER = 2.5  # A lower bar for votes' shared shocks, since false ties take up most of them.
HINTED = 1.645  # The bar where another sign points the same way: passed by chance once in twenty.
# Of what ties foretell, the share that their own slowest mode may. On simulated exact panels it was
# up to 0.65, and news that left no shared shocks won only from 0.95.
SLOWEST_MODE = 0.75
SURE_TIE = 0.99  # The probability of a tie that no other source could stand in for.
SOURCES_WATCHED = 128  # Score tests for votes look at this many sources, beside those found.
MOSTLY_KNOWN = 0.7  # With fewer answers than this share, gaps hide the signs of flips.
FEW_CHANGES = 10  # Of votes, for each tie and person. With fewer, the search may overrate ties.
QUIET = 0.2  # With no more than this share left, opinions may have no shocks at all.


def most_news(agents: int, limit: int = MOST_NEWS) -> int:
    """Return how many series of news a group may have. Even one needs three people to show."""
    return min(limit, max(agents // AUDIENCE, 1)) if agents >= 3 else 0
