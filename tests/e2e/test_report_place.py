"""How the reader moves about the page: Back, the focus, scrolling, and a narrow screen."""
from browser import DOWN, ENTER, RIGHT, TAB
from page_checks import parts_cut_off
from report_programs import record_faults, report

MANY_LINES = "#include <stdlib.h>\nvoid *p;\nint main(void) {\n%s}\n" % "".join(
    f"p = malloc({size});\n" for size in range(1, 251))


def place(page):
    return page.settings(), page.focus(), page.evaluate("Math.round(scrollY)"), page.text()


def test_back_undoes_each_step(work, page):
    work.record(work.compile_text(MANY_LINES, "-O0"))
    page.open(report(work), "view=lines")
    steps = [("#sort-allocated", ENTER), ("#search", "malloc(1"), ("#more", ENTER),
             ("tr:nth-child(60) .opener", ENTER), (".details a", ENTER), ("#flame", DOWN + ENTER),
             ("#metric-live", ENTER), ("#tab-leaks", ENTER), ("tr:nth-child(30) .opener", ENTER),
             (".unfolder", ENTER)]
    places = []
    for control, keys in steps:
        page.evaluate("all(args[0])[0].focus()", control)
        places.append(place(page))
        page.press(keys)
        assert page.settings() != places[-1][0], control
    for before in reversed(places):
        page.back()
        now = place(page)
        assert now[:3] == before[:3] and (now[3] == before[3] or before[0]["view"] == "flame")


def test_nothing_loses_the_readers_place(work, page):
    work.record(work.compile_text(MANY_LINES, "-O0"))
    page.open(report(work), "view=lines")
    page.click("#more")
    assert page.focus() == page.evaluate("all('.opener')[100].id") and len(page.rows("Lines")) == 250
    page.press(TAB, ENTER)
    row, top = page.focus(), page.box(":focus")["y"]
    assert 0 <= top < 760 and page.texts(".details")
    page.evaluate("all('#theme')[0].click()")
    for width in 390, 1000:
        page.resize(width)
        assert page.focus() == row and abs(page.box(":focus")["y"] - min(top, 720)) < 2
    page.back()
    assert page.settings()["theme"] == "dark" and not page.texts(".details")

    for view, keys in ("flame", DOWN + DOWN), ("timeline", RIGHT):
        page.open(work.path / "run.html", f"view={view}")
        page.evaluate("document.getElementById(args[0]).focus()", view)
        page.press(keys)
        readout = page.text(".readout")
        page.resize(700)
        assert (page.focus(), page.text(".readout")) == (view, readout)
        assert 600 < page.box(f"#{view} :is(canvas, svg)")["width"] < 700
        page.resize(1280)


def test_every_view_fits_a_phone_with_whole_names(work, page):
    record_faults(work)
    page.open(report(work))
    page.resize(390)
    for tab in page.evaluate("all('nav a').map((one) => one.id)"):
        page.activate(f"#{tab}")
        if page.texts(".opener"):
            page.activate(".opener")
        assert parts_cut_off(page) == [], tab
    page.click("#tab-types")
    assert [sum(f"Tagged<{tag}>" in row[0] for row in page.rows("Types")) for tag in (1, 2)] == [1, 1]
