memloupe_layer(supervisor)
