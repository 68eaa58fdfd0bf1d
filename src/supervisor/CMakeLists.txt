memloupe_layer(supervisor USES base launch ledger recording symbols)
