"""Jobs of several ranks, and `memloupe merge`."""
import json

import pytest

from harness import MEMLOUPE, RECORDING, functions_of
from report_programs import every_kind
from scenarios import built, lost, query

MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n", "3")


def job(work, *arguments, flags=()):
    return work.run(*MPIRUN, MEMLOUPE, "run", *flags, "--", built("runtime/mpi_job.c", compiler="mpicc"),
                    *arguments)


@pytest.mark.sanitized
def test_an_open_mpi_job(work):
    result = job(work, "leak")
    assert (result.returncode, result.stdout) == (0, "3\n"), result.stderr
    assert result.stderr.count("Peak heap") == 1 and "rank 2 has leaks" in result.stderr
    files = sorted(work.path.glob("mpi_job.*.rank?.mlp"))
    assert len(files) == 3
    work.memloupe("merge", *files, "-o", RECORDING, check=True)
    own = [row for row in lost(work) if "add_and_lose" not in functions_of(row)]
    assert sorted((row["rank"], row["bytes"]) for row in own) == [(0, 1001), (1, 1001), (2, 5003)]
    assert len(own) < len(lost(work)) and any(row["hidden_by"] == "vendor" for row in work.rows("leaks"))
    work.memloupe("check", RECORDING, "--max-peak", "1G", check=True)
    assert "the vendor libraries' own" in work.memloupe("check", RECORDING, "--max-peak", "1").stdout
    grid = work.rows("top", "--type", "double[]", "--by", "type")[0]
    assert [grid[name] for name in ("peak", "rank_least", "rank_median", "rank_most", "outlier")] == [
        88000000, 8000000, 8000000, 72000000, 2]
    assert work.rows("top", "--by", "rank", "--type", "double[]", "--rank", "1")[0]["peak"] == 8000000
    assert work.memloupe("summary", RECORDING).stdout.count("outlier: rank 2") == 2
    alone = work.memloupe("summary", RECORDING, "--rank", "1").stdout
    assert "At the peak" in alone and "largest of" not in alone
    assert "by rank: 1,001 B to 5,003 B, median 1,001 B; outlier: rank 2" in work.memloupe(
        "leaks", RECORDING).stdout


def test_a_clean_job_has_no_errors_and_no_clash(work):
    result = job(work, flags=["--error-exitcode=9", "-o", "job.mlp"])
    assert result.returncode == 0 and "No leaks" in result.stderr, result.stderr
    assert sorted(path.name
                  for path in work.path.glob("*.mlp")) == [f"job.rank{rank}.mlp" for rank in range(3)]


@pytest.mark.parametrize("variables, output, name", [
    ({"SLURM_PROCID": "7", "SLURM_STEP_NUM_TASKS": "8"}, "out.mlp", "out.rank7.mlp"),
    ({"PMI_RANK": "1", "PMI_SIZE": "2"}, "node-%r.mlp", "node-1.mlp"),
    ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, "batch.mlp", "batch.mlp")])
def test_launchers_name_the_rank(work, variables, output, name):
    work.record("true", output=output, env=variables, check=True)
    assert [path.name for path in work.path.iterdir()] == [name]


@pytest.mark.sanitized
def test_a_merge_keeps_every_view_of_each_input(work):
    work.record(every_kind(work), output="a.mlp")
    work.record(built("runtime/windows.c"), "phases", "named", "child", flags=["--detail"], output="b.mlp")
    work.record(every_kind(work), output="c.mlp")
    work.memloupe("merge", "a.mlp", "b.mlp", "c.mlp", "-o", RECORDING, check=True)

    def facts(*arguments, **options):
        return sorted(json.dumps({**row, "rank": None}) for row in work.rows(*arguments, **options))

    for rank, name in enumerate(["a.mlp", "b.mlp", "c.mlp"]):
        for view in ["leaks"], ["top", "--by", "stack,type,phase,thread"], ["maps"], ["annotate"]:
            assert facts(*view, "--rank", str(rank)) == facts(*view, recording=name), view
    assert " to 119 B, median 119 B" in work.memloupe("summary", RECORDING).stdout
    counts = "SELECT count(DISTINCT stack) AS count FROM sites"
    assert query(work, counts)[0]["count"] == sum(
        work.rows("query", counts, recording=name)[0]["count"] for name in ("a.mlp", "b.mlp"))


@pytest.mark.sanitized
def test_a_merge_keeps_how_each_rank_ended_and_its_limits(work):
    for rank, script in enumerate(["true", "exec sleep 60", "exit 3", "exec sh -c 'exit 3'"]):
        work.record("sh", "-c", script, flags=["--wall-limit", "0.1" if rank == 1 else "60"],
                    env={"PMIX_RANK": str(rank)})
    work.memloupe("merge", *work.path.glob("run.rank?.mlp"), "-o", "once.mlp", check=True)
    work.memloupe("merge", "once.mlp", "-o", RECORDING, check=True)
    hits = query(work, "SELECT hit FROM usage JOIN ranks USING (process) ORDER BY rank")
    assert [row["hit"] for row in hits] == ["none", "wall", "none", "none"]
    summary = work.memloupe("summary", RECORDING).stdout
    assert "rank 1 was stopped at the wall limit\n" in summary and summary.count("most in rank") == 3
    assert "exited with status 3; likewise 1 other\n" in summary


def test_a_run_outside_a_job_has_no_rank(work):
    work.record(every_kind(work))
    assert [row["rank"] for row in work.rows("top", "--by", "rank")] == [None]


@pytest.mark.parametrize("inputs, cause", [(["job.rank1.mlp", "job.rank1.mlp"], "have rank 1"),
                                           (["job.rank1.mlp", "plain.mlp"], "plain.mlp is not"),
                                           (["plain.mlp", "missing.mlp"], "missing.mlp"),
                                           (["plain.mlp", "old.mlp"], "both an input and the output")])
def test_a_bad_merge_leaves_the_output_as_it_was(work, inputs, cause):
    work.record("true", output="job.mlp", env={"PMIX_RANK": "1"})
    work.record("true", output="plain.mlp")
    old = work.write("old.mlp", "kept")
    result = work.memloupe("merge", *inputs, "-o", old)
    assert result.returncode == 2 and cause in result.stderr and old.read_text() == "kept"


def test_every_output_of_a_rank_is_named_once(work):
    work.record("true", flags=["--html", "page.html", "--result", "result.json", "--trace", "trace.jsonl"],
                env={"PMIX_RANK": "3"}, check=True)
    assert sorted(path.name for path in work.path.iterdir()) == [
        "page.rank3.html", "result.rank3.json", "run.rank3.mlp", "trace.rank3.jsonl"]
