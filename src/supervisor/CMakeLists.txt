set(other_processors inject/remote_aarch64.c inject/remote_x86_64.c)
list(REMOVE_ITEM other_processors inject/remote_${CMAKE_SYSTEM_PROCESSOR}.c)
memloupe_layer(supervisor EXCEPT ${other_processors}
    USES arch base freestanding launch ledger recording symbols Threads::Threads)
