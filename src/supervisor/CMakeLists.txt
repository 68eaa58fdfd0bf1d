memloupe_layer(supervisor USES arch base launch ledger recording symbols)
