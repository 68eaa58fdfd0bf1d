memloupe_layer(ledger HEADERS_ONLY)
