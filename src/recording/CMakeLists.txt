memloupe_layer(recording)
