memloupe_layer(views
    SOURCES findings.c frames.c growth.c json.c leaks.c notices.c printer.c query.c summary.c table.c top.c
            units.c view.c
            valgrind/entries.c valgrind/errors.c valgrind/log.c valgrind/xml.c
    USES base recording analysis jansson)
