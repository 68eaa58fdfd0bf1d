set(cli_uses base recording analysis views supervisor ledger launch symbols placement pagetable jansson)

set(manual_sources manual/main.c manual/man_page.c manual/completions.c)
set(watch_sources watch/main.c watch/dashboard.c watch/screen.c watch/snapshot.c)

memloupe_layer(cli EXCEPT main.c valgrind/main.c inject/main.c ${manual_sources} ${watch_sources} USES ${cli_uses})

add_executable(memloupe main.c)
add_executable(memloupe-valgrind valgrind/main.c)
add_executable(memloupe-manual ${manual_sources})
set_target_properties(memloupe-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(CURSES_NEED_NCURSES ON)
set(CURSES_NEED_WIDE ON)
find_package(Curses REQUIRED)
add_executable(memloupe-watch ${watch_sources})
set_target_properties(memloupe-watch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_include_directories(memloupe-watch SYSTEM PRIVATE ${CURSES_INCLUDE_DIRS})
target_link_libraries(memloupe-watch PRIVATE ${CURSES_LIBRARIES})
target_link_options(memloupe-watch PRIVATE LINKER:--as-needed)

# It stands before each start of a static program, so it loads no more libraries than it needs.
add_executable(memloupe-inject inject/main.c)
set_target_properties(memloupe-inject PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_link_options(memloupe-inject PRIVATE LINKER:--as-needed)

foreach(program memloupe-inject memloupe memloupe-valgrind memloupe-manual memloupe-watch)
    target_link_libraries(${program} PRIVATE cli ${cli_uses})
endforeach()
