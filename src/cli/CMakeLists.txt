set(cli_uses base recording analysis views supervisor symbols placement pagetable jansson)

set(manual_sources manual/main.c manual/man_page.c manual/completions.c)

memloupe_layer(cli EXCEPT main.c valgrind/main.c ${manual_sources} USES ${cli_uses})

add_executable(memloupe main.c)
add_executable(memloupe-valgrind valgrind/main.c)
add_executable(memloupe-manual ${manual_sources})
set_target_properties(memloupe-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(program memloupe memloupe-valgrind memloupe-manual)
    target_link_libraries(${program} PRIVATE cli ${cli_uses})
endforeach()
