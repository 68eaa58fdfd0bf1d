memloupe_layer(runtime)
