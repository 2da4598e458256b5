"""Stored JSON, read by attribute."""

from governance.actions.origin import Origin


def test_older_data_reads_as_the_defaults_and_is_stored_unchanged():
    origin = Origin.stored({"asked_by_name": "Ada"})
    assert (origin.asked_by_name, origin.memories) == ("Ada", [])
    assert origin == {"asked_by_name": "Ada"}


def test_no_two_records_share_a_default():
    Origin()["memories"].append("one")
    Origin.stored({}).memories.append("two")
    assert Origin().memories == Origin.stored({}).memories == []
