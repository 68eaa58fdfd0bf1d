memloupe_layer(views)
