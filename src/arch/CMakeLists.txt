memloupe_layer(arch)
