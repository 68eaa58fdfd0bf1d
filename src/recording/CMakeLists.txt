find_package(SQLite3 3.31 REQUIRED)

memloupe_layer(recording USES base SQLite::SQLite3)
