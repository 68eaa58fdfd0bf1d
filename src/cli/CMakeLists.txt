set(cli_uses base recording analysis views supervisor symbols)

memloupe_layer(cli
    SOURCES console.c option_table.c options.c progress.c recording_files.c rule_files.c values.c
            commands/growth.c commands/help.c commands/leaks.c commands/query.c commands/run.c
            commands/summary.c commands/symbolize.c commands/top.c
            valgrind/destination.c valgrind/flag_table.c valgrind/flags.c valgrind/mode.c
    USES ${cli_uses})

add_executable(memloupe main.c)
add_executable(memloupe-valgrind valgrind/main.c)
foreach(program memloupe memloupe-valgrind)
    target_link_libraries(${program} PRIVATE cli ${cli_uses})
endforeach()
