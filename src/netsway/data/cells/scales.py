"""The words of the usual answer scales, and their order."""

import re

_YES = ("yes", "y", "true", "yea", "aye", "agree", "for", "support", "ja", "oui", "sí")
_NO = ("no", "n", "false", "nay", "disagree", "against", "oppose", "nein", "non")
YES_NO = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)

_NO_ANSWER = re.compile(
    r"(i )?(do not|don'?t|can'?t|cannot) (know|say|choose)\b.*|dk|refus(ed|al)|declined?( to .*)?"
    r"|(i )?(prefer|would rather) not to .*|no (answer|response|opinion)|not (applicable|asked)"
    r"|not answered|missing|skipped|inapplicable|\.[a-z]"  # The last are Stata's.
)
_NUMBERED = re.compile(
    r"\(?(-?\d+)(?:\)? *[-–=.:)] *| +\(?)[^\W\d]\D*|[^\W\d]\D*?(?: \((-?\d+)\)| ?= ?(-?\d+))"
)
_POLES = dict.fromkeys(("agree", "support", "favour", "favor", "approve", "satisfied"), 1)
_POLES |= dict.fromkeys(("likely", "important", "good", "positive", "trust", "happy"), 1)
_POLES |= dict.fromkeys(("disagree", "oppose", "disapprove", "dissatisfied", "unsatisfied"), -1)
_POLES |= dict.fromkeys(("unlikely", "unimportant", "bad", "poor", "negative", "distrust"), -1)
_POLES |= {"unhappy": -1, "favourable": 1, "favorable": 1, "unfavourable": -1, "unfavorable": -1}
_DEGREES = {"slightly": 1, "a little": 1, "somewhat": 2, "tend to": 2, "rather": 2, "fairly": 2}
_DEGREES |= {"moderately": 3, "": 4, "mostly": 4, "very": 5, "strongly": 5, "extremely": 6}
_DEGREES |= {"very strongly": 6, "completely": 6, "totally": 6}
_NEUTRAL = re.compile(r"neutral|undecided|unsure|not sure|neither( \w+ n?or \w+)?")
_LADDERS = (
    ("never", "rarely|seldom", "sometimes|occasionally", "often|frequently", "always"),
    ("never", "rarely|seldom", "sometimes|occasionally", "often", "very often", "always"),
    ("never", "sometimes", "about half the time", "most of the time", "always"),
    ("not at all", "slightly|a little", "moderately|somewhat", "very|quite a bit", "extremely"),
    ("not at all", "not very|not too|not so", "somewhat|fairly", "very", "extremely"),
    ("none at all", "a little", "a moderate amount", "a lot", "a great deal"),
    ("poor", "fair", "good", "very good", "excellent"),
    ("very poor|very bad", "poor|bad", "fair", "good", "very good|excellent"),
    ("definitely not", "probably not", "might or might not", "probably yes", "definitely yes"),
)


def tidy(word: str) -> str:
    """Return a folded answer without the spellings that vary."""
    return " ".join(word.replace("’", "'").replace("_", " ").rstrip(".").split())


def is_no_answer(word: str) -> bool:
    """Return whether a tidy word is "don't know", "refused" or the like."""
    return bool(_NO_ANSWER.fullmatch(word))


def is_graded(word: str) -> bool:
    """Return whether a tidy word starts with a degree, as "very liberal" does."""
    return word.startswith(tuple(f"{degree} " for degree in (*_DEGREES, "not at all")))


def numbered(word: str) -> float | None:
    """Return the number in "5 - Strongly agree" or "Strongly agree (5)"."""
    match = _NUMBERED.fullmatch(word)
    return float(match[match.lastindex or 0]) if match else None


def scale_positions(words: set[str]) -> dict[str, float] | None:
    """Return the place of each tidy word on its scale, from 1, or None if they are of no one scale.

    A scale with two poles is symmetric, so a step that nobody chose still counts.
    """
    scores = {word: score for word in words if (score := _signed(word)) is not None}
    if len(scores) == len(words):
        steps = sorted({sign * score for score in scores.values() for sign in (-1, 1)})
        return {word: steps.index(score) + 1.0 for word, score in scores.items()}
    # "Slightly important" and "very important" differ only in their degree.
    shared = len(words) > 2 and len({word.rpartition(" ")[2] for word in words}) == 1
    rungs = {word: word.rpartition(" ")[0] if shared else word for word in words}
    for ladder in _LADDERS:
        places = {word: k + 1.0 for k, rung in enumerate(ladder) for word in rung.split("|")}
        found = {word: places[rung] for word, rung in rungs.items() if rung in places}
        if len(set(found.values())) == len(words):
            return found
    return None


def _signed(word: str) -> int | None:
    if _NEUTRAL.fullmatch(word):
        return 0
    parts = word.split()
    poles = [part for part in parts if part in _POLES]
    degree = _DEGREES.get(" ".join(part for part in parts if part not in poles))
    return _POLES[poles[0]] * degree if len(poles) == 1 and degree else None
