# 200 short tests, each a program of its own with debug information. Every second one leaks.
cmake_minimum_required(VERSION 3.16)
project(suite C)
include(CTest)

foreach(number RANGE 1 200)
    add_executable(case${number} case.c)
    target_compile_definitions(case${number} PRIVATE NUMBER=${number})
    target_compile_options(case${number} PRIVATE -g -O1)
    add_test(NAME case${number} COMMAND case${number})
endforeach()
