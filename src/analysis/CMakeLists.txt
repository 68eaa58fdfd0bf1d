memloupe_layer(analysis USES base recording m)
