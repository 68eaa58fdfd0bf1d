"""A forked child of a large process gets right verdicts, mostly without a scan of what it inherited."""
import pytest

from scenarios import built, library, query

PARENTS_HEAP = 200_000 * 48


def play(work, scenario, **options):
    """The verdicts on the child's block, and whether its scan read the parent's heap."""
    work.record(built("runtime/large_parent.c"), scenario, check=True, **options)
    (child,) = query(work, "SELECT s.id, s.bytes_scanned FROM scans s JOIN processes p ON p.scan = s.id "
                           "WHERE p.id = 2")
    kinds = query(work, f"SELECT kind FROM scan_blocks WHERE scan = {child['id']} AND bytes = 1001")
    return [row["kind"] for row in kinds], child["bytes_scanned"] > PARENTS_HEAP / 2


@pytest.mark.parametrize("scenario, kind", [
    ("global", "reachable"), ("shared", "reachable"), ("table", "reachable"), ("lost", "definite"),
    ("freed_node", "definite"), ("chain", "indirect")])
def test_written_pages_settle_most_verdicts(work, scenario, kind):
    assert play(work, scenario) == ([kind], False)


@pytest.mark.parametrize("scenario, kind", [("table", "reachable"), ("lost", "definite")])
def test_the_same_over_another_allocator(work, scenario, kind):
    assert play(work, scenario, env={"LD_PRELOAD": library("libjemalloc.so.2")}) == ([kind], False)


@pytest.mark.parametrize("scenario, kind", [
    ("lost_node", "indirect"), ("lost_table", "indirect"), ("far", "reachable"), ("tagged", "reachable"),
    ("inner", "possible"), ("resized", "reachable"), ("grandchild", "reachable"),
    ("unannounced", "reachable"), ("orphan", "definite")])
def test_a_doubt_is_settled_by_a_whole_scan(work, scenario, kind):
    assert play(work, scenario) == ([kind], True)
