memloupe_layer(base USES launch)
