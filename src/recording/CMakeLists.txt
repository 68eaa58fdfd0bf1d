find_package(SQLite3 3.31 REQUIRED)

# Later releases of CMake warn of the first name.
set(sqlite SQLite::SQLite3)
if(TARGET SQLite3::SQLite3)
    set(sqlite SQLite3::SQLite3)
endif()
memloupe_layer(recording USES base ${sqlite})
