memloupe_layer(cli)
