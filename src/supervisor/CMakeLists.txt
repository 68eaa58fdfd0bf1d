memloupe_layer(supervisor
    SOURCES
        control.c listener.c loop.c proc.c relay.c start.c tree.c
        image/catalog.c image/figures.c image/image.c image/inherited.c image/ledger_view.c image/lifetime.c
        image/records.c
        image/timeline.c image/verdicts.c
    USES base launch ledger recording symbols)
