find_package(SQLite3 3.31 REQUIRED)

# Later releases of CMake warn of the first name.
set(sqlite SQLite::SQLite3)
if(TARGET SQLite3::SQLite3)
    set(sqlite SQLite3::SQLite3)
endif()
memloupe_layer(recording EXCEPT file/make_blank.c USES base ${sqlite})

# See file/blank.h.
set(blank ${CMAKE_CURRENT_BINARY_DIR}/blank_database.c)
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    file(GLOB table_sources CONFIGURE_DEPENDS tables/*.c)
    add_executable(make_blank file/make_blank.c file/schema.c tables.c ${table_sources})
    set_target_properties(make_blank PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(make_blank PRIVATE $<TARGET_PROPERTY:recording,INCLUDE_DIRECTORIES>)
    target_link_libraries(make_blank PRIVATE base ${sqlite})
    add_custom_command(OUTPUT ${blank} COMMAND make_blank ${blank} DEPENDS make_blank VERBATIM)
else()
    file(GENERATE OUTPUT ${blank} CONTENT
        "#include <stddef.h>\nconst unsigned char blank_database[1];\nconst size_t blank_database_size;\n")
endif()

# The generated file may not exist yet when the linter reads the compilation database.
add_library(blank_database STATIC ${blank})
set_target_properties(blank_database PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(recording PRIVATE blank_database)
