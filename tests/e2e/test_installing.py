"""A build from a git URL, installed, and as both packages; each is used away from the checkout."""
import shutil

from harness import ROOT
from heat_programs import BOARD

PROJECT = """cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(memloupe 0.1 REQUIRED)
enable_testing()
add_executable(app app.c)
target_link_libraries(app PRIVATE memloupe::header)
add_executable(static_app app.c)
target_link_libraries(static_app PRIVATE memloupe::header -static -s)
memloupe_add_test(NAME clean COMMAND app BUDGET --max-peak 1M)
memloupe_add_test(NAME leaking COMMAND app leak)
memloupe_add_test(NAME suppressed COMMAND app leak SUPPRESSIONS known.supp)
memloupe_add_test(NAME large COMMAND app BUDGET --max-peak 1K)
memloupe_add_test(NAME words/plain COMMAND test "a;b" != "")
memloupe_add_test(NAME words_plain COMMAND test "a;b" != "" BUDGET --max-peak 1M --function "it's")
memloupe_add_test(NAME unchecked COMMAND sh -c "./static_app || true")
memloupe_add_test(NAME partial COMMAND sh -c "./static_app || true" ALLOW_PARTIAL BUDGET --max-peak 1M)
"""
APP = """#include <memloupe.h>
#include <stdlib.h>
void *volatile kept;
int main(int count, char **words) {
    kept = malloc(5000); if (count > 1) kept = 0; return !memloupe_is_running(); }
"""
BASH = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _memloupe; echo "${COMPREPLY[@]}"'
# Types a line and a tab into an interactive shell, and waits for the word to appear.
ZSH = r"""zmodload zsh/zpty; zpty shell zsh -fi
zpty -w shell "fpath=($0 \$fpath); autoload compinit; compinit -uD; echo REA''DY"
zpty -r shell seen '*READY*'; zpty -wn shell "memloupe $1"$'\t'; zpty -r shell seen "*$2*"
"""


def build_from_git(work):
    """The repository is made here, so that changes that are not committed yet are tested too."""
    shutil.copytree(ROOT, work.path / "origin",
                    ignore=shutil.ignore_patterns(".git", "build*", "node_modules", "tests"))
    work.run(
        "sh", "-c",
        "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm all",
        cwd=work.path / "origin", check=True)
    work.run("git", "clone", "-q", f"file://{work.path}/origin", "clone", check=True)
    work.run("cmake", "-S", "clone", "-B", "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None", check=True)
    work.run("cmake", "--build", "build", check=True, timeout=400)


def assert_it_works(work, prefix):
    memloupe = prefix / "bin" / "memloupe"
    program = work.compile(ROOT / "examples" / "leaky.c")
    assert "2,129 B definitely lost" in work.run(memloupe, "-o", "run.mlp", program, check=True).stderr
    assert "contact" in work.run(memloupe, "top", "run.mlp", "--by", "type", check=True).stdout
    assert "2,129 bytes" in work.run(prefix / "bin" / "memloupe-valgrind", "--track-fds=yes", program).stderr
    exact = work.compile(BOARD, *work.run(memloupe, "cflags", check=True).stdout.split())
    work.run(memloupe, "run", "--cache", "quark", "-o", "run.mlp", exact, "1", check=True)
    assert "Exact mode" in work.run(memloupe, "heat", "run.mlp", check=True).stdout


def assert_manuals(work, share):
    assert "--cpu-limit" in work.run("man", "-l", share / "man/man1/memloupe.1", env={"MANWIDTH": "200"},
                                     check=True).stdout
    bash = share / "bash-completion/completions/memloupe"
    for words, expected in [(["le"], "leaks"), (["top", "--so"], "--sort"), (["top", "--sort", "pe"], "peak"),
                            (["ctl", "412", "s"], "snapshot")]:
        assert work.run("bash", "-c", BASH, bash, "memloupe", *words, check=True).stdout.split() == [expected]
    for line, expected in ("top --sort pe", "peak"), ("ctl 412 s", "snapshot"):
        fish = f"source {share}/fish/vendor_completions.d/memloupe.fish; complete -C 'memloupe {line}'"
        assert work.run("fish", "--no-config", "-c", fish, env={"HOME": str(work.path)},
                        check=True).stdout.startswith(expected)
        work.run("zsh", "-fc", ZSH, share / "zsh/vendor-completions", line, expected, check=True, timeout=20)


def assert_cmake_package(work, prefix):
    for name, text in ("CMakeLists.txt", PROJECT), ("app.c", APP), ("known.supp", "leak:main\n"):
        work.write(f"user/{name}", text)
    work.run("cmake", "-S", "user", "-B", "user/build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}",
             check=True)
    work.run("cmake", "--build", "user/build", check=True)
    lines = work.run("ctest", cwd=work.path / "user/build").stdout.splitlines()
    assert {line.split()[3]: "Passed" in line for line in lines if " Test #" in line} == {
        "clean": True, "leaking": False, "suppressed": True, "large": False, "words/plain": True,
        "words_plain": True, "unchecked": False, "partial": True}
    assert len(list(work.path.glob("user/build/words*.mlp"))) == 2


def test_installing_and_the_packages(work):
    build_from_git(work)
    work.run("cmake", "--install", "build", "--prefix", work.path / "installed", check=True)
    work.run("cpack", "--config", "build/CPackConfig.cmake", "-B", "packages", check=True)
    for folder in "origin", "clone", "build":
        shutil.rmtree(work.path / folder)

    (deb,), (tarball,) = (list((work.path / "packages").glob(pattern)) for pattern in ("*.deb", "*.tar.gz"))
    depends = work.run("dpkg-deb", "--field", deb, "Depends", check=True).stdout
    assert all(name in depends for name in ("libcapstone", "libsqlite3", "libdw", "libncursesw"))
    work.run("dpkg-deb", "--extract", deb, "deb", check=True)
    (work.path / "moved").mkdir()
    work.run("tar", "-xf", tarball, "-C", "moved", "--strip-components=1", check=True)
    for prefix in "installed", "deb/usr", "moved":
        assert_it_works(work, work.path / prefix)
    assert_manuals(work, work.path / "deb/usr/share")
    assert_cmake_package(work, work.path / "moved")
