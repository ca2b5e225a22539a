from sqlalchemy import text

FULL = 2


def test_a_write_waits_for_the_disk_even_after_one_that_did_not(site):
    waits = []
    for options in ({}, {"durable": False}, {}):
        with site.database.write(**options) as session:
            waits.append(session.scalar(text("PRAGMA synchronous")) == FULL)
    assert waits == [True, False, True]
