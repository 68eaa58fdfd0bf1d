memloupe_layer(analysis)
