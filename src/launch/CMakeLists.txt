memloupe_layer(launch)
