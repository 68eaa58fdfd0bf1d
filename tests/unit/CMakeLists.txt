# Every NAME_test.c here is one cmocka program, linked with the layers outside the runtime.
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_LIBRARY)
    message(FATAL_ERROR "The unit tests need cmocka: install it, or pass -DMEMLOUPE_UNIT_TESTS=OFF")
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB sources CONFIGURE_DEPENDS *_test.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_compile_definitions(${name} PRIVATE TESTS_DIRECTORY="${PROJECT_SOURCE_DIR}/tests")
    target_link_libraries(${name} PRIVATE
        cli views analysis supervisor recording symbols placement pagetable launch ledger base ${CMOCKA_LIBRARY})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 120)
endforeach()

set(runtime_root ${PROJECT_SOURCE_DIR}/src/runtime)
target_sources(block_map_test PRIVATE
    ${runtime_root}/heap/block_map.c ${runtime_root}/core/debug.c ${runtime_root}/core/lock.c
    ${runtime_root}/core/pages.c)
target_link_libraries(block_map_test PRIVATE runtime)
target_include_directories(block_map_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(block_map_test PRIVATE MEMLOUPE_CHECKED=0)
