"""Compares each view of an open page with what the commands print, text for text.

`flags` are the filters that mean the same as the page's chosen rank or process."""
import re

from harness import RECORDING

METRICS = "allocations", "allocated", "peak", "live", "leaked", "temporary"
SIZE = r"-?[\d,.]+ (?:B|[KMGT]iB)"


def printed(work, command, *flags):
    return work.memloupe(command, RECORDING, *flags, env={"COLUMNS": "1000"}).stdout


def cells(line):
    return re.split(r"\s{2,}", line.strip())


def top(work, *flags):
    """Each row's six figures, and its key, which comes last."""
    rows = [cells(line) for line in printed(work, "top", *flags).splitlines()[1:]]
    return [(["\u2013" if cell == "-" else cell for cell in row[:6]], row[-1])
            for row in rows if len(row) > 6]


def as_place(label):
    """The page writes "main (app.c:3)" without the brackets."""
    return re.sub(r" \(([^()]+)\)$", r" \1", label)


def size(count):
    if count < 10000:
        return f"{count:,} B"
    unit = next(unit for unit in range(1, 5) if count / 1024 ** unit < 999.95)
    return f"{count / 1024 ** unit:.1f} {' KMGT'[unit]}iB"


def check_totals(work, page, flags):
    page.activate("#tab-findings")
    summary = printed(work, "summary", *flags)
    _, peak, allocated, _ = [tile.split("\n") for tile in page.texts(".tile")]
    assert peak[1] == re.search(rf"(?:Peak heap|At the peak) +({SIZE})", summary)[1]
    assert " ".join(allocated[1:]) == re.search(rf"Allocated +({SIZE} in \S+ calls?)", summary)[1]


def check_lines_and_types(work, page, flags, sorts):
    for tab, key in ("Lines", "line"), ("Types", "type"):
        page.activate(f"#tab-{tab.lower()}")
        for metric in "peak", *sorts:
            if metric != "peak":
                page.activate(f"#sort-{metric}")
            expected = top(work, "--by", key, "--sort", metric, "--limit", "20", *flags)
            shown = [(row[1:7], row[0].split("\n")[0].strip()) for row in page.rows(tab)[:20]]
            assert expected and shown == [(figures, as_place(name)) for figures, name in expected]


def check_functions(work, page, flags, count):
    """The largest functions, and the smallest, whose boxes are the first to be pruned."""
    page.activate("#tab-flame")
    page.activate("#metric-allocations")
    largest = page.rows("Functions")[:count]
    page.activate("#sort-allocations")
    for name, *figures in largest + page.rows("Functions")[:count]:
        name = re.sub(r" \(\d+ functions\)$", "", name)
        assert [(figures, "host")] == top(work, "--by", "space", "--function", name, *flags), name
        page.evaluate("Object.assign(all('#search')[0], {value: args[0]}).dispatchEvent(new Event('input'))",
                      name)
        assert re.search(rf"{re.escape(name)} ha(s|ve) {figures[0]} \(", page.text(".found"))


def check_leaks(work, page, flags):
    page.activate("#tab-leaks")
    text = printed(work, "leaks", "--limit", "20", *flags)
    heading = rf"^({SIZE}) in (\S+) blocks? (?:of (.*?) )?(\w+ lost)(?:, holding ({SIZE}))?"
    has_held = bool(page.texts("#sort-held"))
    assert [(row[3], row[4], row[2].strip("\u2013"), row[0], row[5].strip("\u2013") if has_held else "")
            for row in page.rows("Leaks")[:20]] == re.findall(heading, text, re.M)
    assert page.text("[aria-label=Leaks] .remark").rstrip(".") in text


def check_owners(work, page, flags):
    page.activate("#tab-owners")
    if page.texts("#minor-owners"):
        page.activate("#minor-owners")
    rows = work.rows("owners", "--peak", "--limit", "0", *flags)
    roots = [[size(row["retained"]), f"{row['blocks']:,}"] for row in rows
             if row["pid"] == rows[0]["pid"] and not row["depth"]][:10]
    shown = page.evaluate("all('td.owner[style=\"--depth: 0\"]').map(({parentNode: {cells}}) =>"
                          " [cells[0].innerText, cells[2].innerText])")
    assert shown[:10] == roots
    if roots:
        assert re.match(rf"{SIZE} in \S+ blocks?", page.text(".toolbar .remark"))[0] in printed(
            work, "owners", "--peak", *flags)


def check_resident(work, page, flags):
    page.activate("#tab-resident")
    for moment, flag in ("end", []), ("peak", ["--peak"]):
        page.activate(f"#moment-{moment}")
        text = printed(work, "maps", "--limit", "5", *flag, *flags)
        lines = [(line[25:], line[:11].strip(), line[12:23].strip() or "\u2013") for line in text.splitlines()
                 if re.fullmatch(rf" *{SIZE}", line[:11])]
        parts = [line for line in lines if not line[0].startswith((" ", "In all"))]
        shown = page.rows("Resident memory") + page.rows("Asked for")
        assert parts and [tuple(row[:3]) for row in shown] == parts
        assert page.text(".total b") == next(line[1] for line in lines if line[0].startswith("In all"))
        assert [row[0] for row in page.rows("What would help")] == [
            " ".join(remedy.split()) for remedy in re.findall(r"^  - (.*(?:\n    .*)*)", text, re.M)]
    page.activate("#row-file")
    files = page.evaluate("all('.details tbody tr').map((row) => [...row.cells].map((td) => td.innerText))")
    assert files and all((f"  {name}", *figures) in lines for name, *figures in files[:5])


def check_timeline(work, page, flags):
    page.activate("#tab-timeline")
    heap = next(row for row in page.rows("Over the whole run") if row[0] == "heap")
    assert heap[2] == re.search(rf"(?:Peak heap|At the peak) +({SIZE})", printed(work, "summary", *flags))[1]
    growth = printed(work, "growth", "--limit", "5", *flags)
    gains = re.findall(rf"^Gained ({SIZE}) between (.*?) and (.*?)(?: in \d+ bursts)?, to ({SIZE});",
                       growth, re.M)
    assert [tuple(row[1:5]) for row in page.rows("What grows")] == gains
    caches = re.findall(rf"^ +({SIZE})  (.*)", growth.partition("as a cache does:")[2], re.M)
    assert [(row[1], row[0].split("\n")[0].strip()) for row in page.rows("What has filled up")] == [
        (reached, as_place(place)) for reached, place in caches]


def check_every_view(work, page, *flags, sorts=(), functions=1):
    check_totals(work, page, flags)
    check_lines_and_types(work, page, flags, sorts)
    check_functions(work, page, flags, functions)
    check_leaks(work, page, flags)
    check_owners(work, page, flags)
    check_resident(work, page, flags)
    check_timeline(work, page, flags)


def check_findings_lead_to_evidence(page):
    """Each finding opens a row that has its figure. The page is on Findings before and after."""
    findings = page.evaluate("all('.finding:not([id^=spread])').map((a) => [a.id, a.firstChild.innerText])")
    assert findings
    for name, figure in findings:
        if not name.startswith("gain") and not name.endswith("-0"):
            continue  # The other lists have one kind of finding each.
        page.activate(f"#{name}")
        evidence = page.texts("tr.open td, .details b, [aria-label='What would help'] td")
        assert re.sub(r" times?$", "", figure) in evidence, name
        page.back()


def parts_cut_off(page):
    return page.evaluate("""all('nav a, main :is(td, .name, .where, .subject, .card, .table, pre, button)')
        .filter((one) => one.getBoundingClientRect().right > innerWidth ||
                         (one.clientWidth && one.scrollWidth > one.clientWidth + 1))
        .map((one) => one.outerHTML)""")
