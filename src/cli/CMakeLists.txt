set(cli_uses base recording analysis views supervisor symbols placement pagetable)

memloupe_layer(cli EXCEPT main.c valgrind/main.c USES ${cli_uses})

add_executable(memloupe main.c)
add_executable(memloupe-valgrind valgrind/main.c)
foreach(program memloupe memloupe-valgrind)
    target_link_libraries(${program} PRIVATE cli ${cli_uses})
endforeach()
