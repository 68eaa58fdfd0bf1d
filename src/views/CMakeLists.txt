memloupe_layer(views USES base recording analysis jansson)
