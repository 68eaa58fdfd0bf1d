"""The programs of the soak test. Each runs in a copy of inputs/, and prints the same on every run."""
from __future__ import annotations

import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    name: str
    line: str
    driver: str = ""  # Starts the command line, and stays outside memloupe.
    generated: str = ""  # Part of the name of a function that only the runtime's perf map has.

    def command(self, tool: list[str]) -> list[str]:
        return [*shlex.split(self.driver), *tool, *shlex.split(self.line)]


PREPARATIONS = [
    "seq 300000 >numbers",
    "GOCACHE=$PWD/go-cache GOFLAGS=-buildvcs=false go build -o cgo cgo.go",
    "git init -q . && git add numbers",
    "git -c user.name=Test -c user.email=test@example.org commit -qm Count",
]

PROGRAMS = [
    Program("java", "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Orders.java",
            generated="Orders."),
    Program("node", "node --perf-basic-prof orders.js", generated="checksum"),
    Program("cgo", "./cgo"),
    Program("ripgrep (Rust)", "rg --threads 2 --count 7.*7 numbers"),
    Program("gdb", "gdb -nx -q -batch -ex 'catch syscall write' -ex run -ex 'output $_exitcode' "
            "--args /bin/false", driver="sh -c '\"$@\" | sed s/process.[0-9]*//' sh"),
    Program("nginx", "/usr/sbin/nginx -p . -e stderr -c nginx.conf", driver="sh serve.sh"),
    Program("qtdiag (Qt GUI)", "/usr/lib/qt5/bin/qtdiag", driver="env QT_QPA_PLATFORM=offscreen"),
    Program("lconvert (Qt)", "/usr/lib/qt5/bin/lconvert -if ts -i messages.xml -of po"),
    Program("gm (OpenMP)", "gm convert -size 400x400 gradient: -blur 0x3 -resize 150% ppm:-"),
    Program("make -j", "make -j4"),
    Program("python", "/usr/bin/python3 -c 'import json, sqlite3; print(len(json.dumps([*range(99999)])))'"),
    Program("ruby", "ruby -e 'puts Thread.new { (1..99999).map(&:to_s).each_slice(7).next }.value'"),
    Program("perl", "perl -ne '$seen{length $_}++; END { print join q(,), map $seen{$_}, 2..7 }' numbers"),
    Program("lua", "lua5.4 -e 'local t = {} for i = 1, 1e5 do t[i] = {i} end print(#t)'"),
    Program("bash", "bash -c 'for n in {1..20}; do echo $(( $(echo $n) * 2 )); done | tac; exit 3'"),
    Program("gawk", "gawk '{ seen[$1 % 1000] += $1 } END { print seen[7] }' numbers"),
    Program("sqlite3", "sqlite3 :memory: 'CREATE TABLE t(n)' '.import numbers t' 'SELECT sum(n) FROM t'"),
    Program("jq", "jq -s add numbers"),
    Program("git", "git log --stat"),
    Program("vim", "vim -u NONE -es -c '1,999s/1/one/g' -c 1,20print -c quit! numbers"),
    Program("cmake", "cmake --help-command add_library"),
    Program("clang", "clang -O2 -S -include stdio.h -x c /dev/null -o -"),
    Program("objdump", "objdump -d /bin/true"),
    Program("openssl", "openssl dgst -sha256 numbers"),
    Program("xmllint", "xmllint --format messages.xml"),
    Program("sort", "sort --parallel=2 -r numbers"),
    Program("tar", "tar -czf - numbers"),
    Program("xz", "xz -1 -T2 --block-size=500000 -c numbers"),
    Program("zstd", "zstd -T2 -c numbers"),
    Program("find", "find /usr/include/linux -name 'a*.h'"),
]
