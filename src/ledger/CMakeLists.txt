memloupe_layer(ledger)
