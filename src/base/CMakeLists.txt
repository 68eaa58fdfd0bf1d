memloupe_layer(base USES freestanding)
