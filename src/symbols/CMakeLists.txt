memloupe_layer(symbols USES base dw elf iberty z zstd lzma ${CMAKE_DL_LIBS})
