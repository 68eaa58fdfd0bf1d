"""Unmodified programs give the same output and status under memloupe, and are really tracked."""
import socket
import time

import pytest

from harness import MEMLOUPE, RECORDING, ROOT, bytes_of, functions_of

WORKLOADS = ROOT / "bench" / "workloads"


def shortened(work, name, long, short):
    text = (WORKLOADS / name).read_text()
    assert long in text
    return work.write(name, text.replace(long, short))


def allocations(work):
    return sum(row["allocations"] for row in work.rows("top", "--by", "process"))


def assert_unchanged_and_tracked(work, *command, at_least=1000, **options):
    result = work.record_unchanged(*command, **options)
    assert result.returncode == 0, result.stderr
    assert allocations(work) >= at_least
    return result


def test_lua(work):
    assert_unchanged_and_tracked(work, "lua5.4", shortened(work, "trees.lua", "1, 1000", "1, 20"))


@pytest.mark.sanitized
def test_python(work):
    script = shortened(work, "parse.py", "in files)", "in files[:8])")
    assert_unchanged_and_tracked(work, "/usr/bin/python3", script, env={"PYTHONMALLOC": "malloc"})


@pytest.mark.sanitized
def test_sqlite(work):
    shortened(work, "orders.sql", "300000", "20000")
    assert_unchanged_and_tracked(work, "sqlite3", ":memory:", ".read orders.sql")


def test_jq(work):
    assert_unchanged_and_tracked(work, "jq", "-n", "-f", shortened(work, "records.jq", "60000", "4000"))


def test_clang(work):
    assert_unchanged_and_tracked(work, "clang++", "-O1", "-S", WORKLOADS / "churn.cpp", "-o", "-")


@pytest.mark.parametrize("threads", ["1", "2"])
def test_churn(work, threads):
    program = work.compile(shortened(work, "churn.cpp", "4000", "100"), "-O2")
    assert_unchanged_and_tracked(work, program, threads)
    assert bytes_of(work.rows("leaks"), "definite") == 0


@pytest.mark.sanitized
def test_git(work):
    script = """set -e; rm -rf repository clone; git init -q repository; cd repository
        for n in 1 2 3; do seq $((n * 500)) >numbers; git add numbers; git commit -qm "Count to $n"; done
        git gc -q; git clone -q --no-local . ../clone; git -C ../clone log --stat"""
    identity = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in
                {"NAME": "Test", "EMAIL": "test@example.org", "DATE": "2020-01-01T00:00:00Z"}.items()}
    result = assert_unchanged_and_tracked(work, "sh", "-c", script, env={
        **identity, "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"})
    assert "Count to 3" in result.stdout


def test_perl(work):
    script = r"""use POSIX; my %seen; $seen{$_ * 7 % 1000} .= "x$_" for 1 .. 20000;
        print `echo child`, POSIX::floor(length(join ",", map { $seen{$_} } sort keys %seen) / 3), "\n";
        exit 3"""
    assert work.record_unchanged("perl", "-e", script).returncode == 3
    assert allocations(work) > 1000


def test_cmake(work):
    work.write("script.cmake", """
        foreach(number RANGE 300)
            string(SHA1 hash "${number}")
            list(APPEND hashes ${hash})
        endforeach()
        list(SORT hashes)
        execute_process(COMMAND ${CMAKE_COMMAND} -E echo ${hashes} OUTPUT_VARIABLE echoed)
        message(STATUS "${echoed}")
        """)
    assert_unchanged_and_tracked(work, "cmake", "-P", "script.cmake")


def test_gcc(work):
    command = ["gcc", "-O2", ROOT / "examples" / "leaky.c", "-o"]
    work.run(*command, "alone", check=True)
    work.record(*command, "recorded", check=True)
    assert (work.path / "recorded").read_bytes() == (work.path / "alone").read_bytes()
    assert len(work.rows("top", "--by", "process")) >= 4  # The driver, compiler, assembler and linker.


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]], ids=["default", "v0"])
def test_rust(work, flags):
    source = work.write("shop.rs", """
        mod orders {
            #[inline(never)]
            pub fn forget_order(size: usize) -> usize {
                let order = vec![1u8; size];
                let last = unsafe { std::ptr::read_volatile(&order[size - 1]) };
                std::mem::forget(order);
                last as usize
            }
        }

        fn main() {
            let worker = std::thread::spawn(|| (0..100).map(|_| orders::forget_order(777)).sum::<usize>());
            println!("{}", worker.join().unwrap());
        }
        """)
    work.run("/usr/bin/rustc", "-g", "-Copt-level=1", *flags, source, check=True)
    assert_unchanged_and_tracked(work, "./shop", at_least=100)

    leak = next(row for row in work.rows("leaks") if row["kind"] == "definite")
    assert leak["bytes"] == 100 * 777
    functions = functions_of(leak)
    assert leak["stack"][functions.index("shop::orders::forget_order")]["file"] == str(source)
    assert not [name for name in functions if name.startswith(("_ZN", "_R"))]


def wait_until_listening(server, path):
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as client:
            if client.connect_ex(path) == 0:
                return
        time.sleep(0.02)
    pytest.fail("the server did not start")


def serve_benchmark(work, *wrapper):
    """The server's status, and its answers after a benchmark and a save in a forked child."""
    (work.path / "dump.rdb").unlink(missing_ok=True)
    server = work.start(*wrapper, "redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", "",
                        "--logfile", "redis.log", "--maxmemory", "200mb")
    wait_until_listening(server, "redis.sock")
    work.run("redis-benchmark", "-s", "redis.sock", "-q", "-n", "5000", "-c", "8",
             "-t", "set,get,incr,lpush,sadd,hset", check=True)
    answers = work.run("redis-cli", "-s", "redis.sock", check=True,
                       input="bgsave\nllen mylist\nget counter:__rand_int__\ndbsize\nshutdown nosave\n")
    server.communicate(timeout=60)
    return server.returncode, answers.stdout


def test_redis(work, monkeypatch):
    monkeypatch.chdir(work.path)  # A socket's path is short, so it has to be relative.
    alone = serve_benchmark(work)
    assert alone[0] == 0 and "5000" in alone[1]
    assert serve_benchmark(work, MEMLOUPE, "run", "-o", RECORDING, "--") == alone
    assert allocations(work) > 30000
