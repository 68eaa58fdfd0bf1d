memloupe_layer(symbols)
