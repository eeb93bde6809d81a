"""Notes come out of a file as they went in."""

import netsway as ns
from netsway.errors import Message, Option, worded
from netsway.model.encoding import decode_message


def test_notes_keep_just_their_facts_however_often_they_are_saved(tmp_path):
    notes = (
        Message("{count} camps of {who}.", "camps", count=2, who="{Ana}", camps=[0, 1, -1]),
        Message("Give {option}.", "advice", option=Option("every", 2)),
        Message("Plain {braces}.", "plain"),
    )
    within = Message("Use {by}.", "groups", by=Message("{one}", one=Option("by", "class")))
    net = ns.Network.from_edges([("a", "b")]).replace(notes=(*notes, within))
    for _ in range(2):
        net.save(tmp_path / "club.netsway")
        net = ns.load(tmp_path / "club.netsway")
        assert net.notes == (*notes, within)
        assert [(n.kind, n.facts) for n in net.notes[:3]] == [(n.kind, n.facts) for n in notes]
        assert worded(net.notes[3], lambda option: f"--{option.name}") == "Use --by."


def test_pieces_that_a_file_lists_among_the_facts_are_no_facts():
    entry = {"pieces": ["Two."], "kind": "camps", "facts": {"count": 2, "_0": "Two."}}
    assert decode_message(entry).facts == {"count": 2}
