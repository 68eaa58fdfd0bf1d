memloupe_layer(supervisor USES base freestanding launch ledger recording symbols Threads::Threads)
