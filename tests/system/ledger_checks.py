"""Checks that a job's stored units tile its range, and add up to the right totals."""

from paths import crunchbox_json


def assert_exact(results, start, count):
    units = sorted((int(entry["unit"]["start"]), int(entry["unit"]["count"])) for entry in results)
    ends = [first + size for first, size in units]
    assert [first for first, _ in units] == [start, *ends[:-1]]
    assert ends[-1] == start + count

    tallies = [{key: int(value) for key, value in entry["result"].items()} for entry in results]
    longest = max(tally["max_delay"] for tally in tallies)
    holders = [tally for tally in tallies if tally["max_delay"] == longest]
    whole = crunchbox_json("compute", "collatz", f"start={start}", f"count={count}", timeout=900)
    assert {key: int(value) for key, value in whole["result"].items()} == {
        "max_delay": longest,
        "first_n": min(tally["first_n"] for tally in holders),
        "ties": sum(tally["ties"] for tally in holders),
        "sum_delay": sum(tally["sum_delay"] for tally in tallies),
        "sum_delay_sq": sum(tally["sum_delay_sq"] for tally in tallies),
    }
