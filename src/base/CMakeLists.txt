memloupe_layer(base)
