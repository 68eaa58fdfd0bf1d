memloupe_layer(symbols USES base dw elf iberty z ${CMAKE_DL_LIBS})
