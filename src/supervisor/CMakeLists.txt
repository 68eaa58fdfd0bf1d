memloupe_layer(supervisor USES arch base freestanding launch ledger recording symbols Threads::Threads)
