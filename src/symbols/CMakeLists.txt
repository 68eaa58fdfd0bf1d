memloupe_layer(symbols
    SOURCES answer.c cache.c debug_info.c debug_search.c debuginfod.c demangle.c elf_image.c function_name.c
            line_table.c mapping.c range_index.c source_path.c symbol_table.c symbols.c
    USES base dw elf iberty z ${CMAKE_DL_LIBS})
