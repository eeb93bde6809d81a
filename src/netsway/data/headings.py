"""The column names that need no keyword, in lower case. Earlier groups go before later ones."""

import re

TIMES = (
    ("time", "date"),
    (
        *("t", "round", "wave", "step", "period", "timestamp", "datetime"),
        *("day", "week", "month", "quarter", "year"),
    ),
    ("created_at", "created_utc", "recordeddate", "end date", "redcap_event_name"),
)
AGENTS = (
    ("agent",),
    ("id", "name", "person", "user", "respondent", "participant", "member", "node"),
    ("participant.code", "record_id", "pid", "user_id", "person_id", "participant_id", "author"),
    ("respondent_id", "student_id", "subject_id", "username", "email address", "email"),
)
ROLES = {"time": TIMES, "agent": AGENTS} | {
    role: ((role,),) for role in ("opinion", "run", "topic", "spend")
}
GROUPS = ("group", "class", "classroom", "village", "school", "team", "town", "city")
ANY_TIME = frozenset(name for group in TIMES for name in group)
ANY_AGENT = frozenset(name for group in AGENTS for name in group)

# The two ends of a tie, with the one who influences first.
ENDS = (
    *(("source", "target"), ("source", "listener"), ("from", "to"), ("src", "dst")),
    *(("src", "dest"), ("src", "tgt"), ("source", "destination"), ("sender", "receiver")),
    *(("sender", "recipient"), ("alter", "ego"), ("followee", "follower")),
    *(("followed", "follower"), ("nominee", "nominator")),
)
ANY_END = frozenset(name for pair in ENDS for name in pair)
WEIGHTS = ("weight", "weights", "value", "strength", "count", "frequency", "freq", "w", "n")
KNOWN = ANY_TIME | ANY_AGENT | {"source", "target", "from", "to", "opinion", "weight", "run"}
UNIX_TIME = 8e8  # 1995. No tie is so strong.

MOST_SEARCHED = 50  # Columns that are searched for a role. A wide table has thousands, all agents.
NOBODY = re.compile(r"0|-\d+|9+[6-9]|8{2,}|7{2,}|nobody|no one")  # In a slot for a nomination.
NOMINATION = re.compile(r"(best_?)?friend|nom|alter|advi[cs]|peer|neighbo|partner|colleague|name")


def end_key(key: str) -> str:
    """Return "FromNodeId" or "source_id", folded, as the end of a tie that it names."""
    return re.sub(
        r"(?<=.)(node|user|vertex|n(?=id))?(id|name)?$", "", re.sub(r"[\W_]", "", key), count=1
    )
