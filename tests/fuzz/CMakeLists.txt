# One libFuzzer target for each file. Other builds with tests only compile them, so that they keep up.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    if(MEMLOUPE_FUZZ)
        add_executable(fuzz_${name} ${source})
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz_${name} OBJECT ${source})
    endif()
    target_link_libraries(fuzz_${name} PRIVATE analysis supervisor recording symbols pagetable ledger base)
endforeach()

# The libraries that run inside programs are built without sanitizers.
target_link_libraries(fuzz_plan PRIVATE placement)
target_link_libraries(fuzz_instructions PRIVATE arch)
target_link_libraries(fuzz_unwind_tables PRIVATE runtime)
target_include_directories(fuzz_unwind_tables PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(fuzz_unwind_tables PRIVATE MEMLOUPE_CHECKED=0)
if(MEMLOUPE_FUZZ)
    set(source_root ${PROJECT_SOURCE_DIR}/src)
    target_sources(fuzz_instructions PRIVATE ${source_root}/arch/x86_code.c)
    target_sources(fuzz_plan PRIVATE ${source_root}/placement/plan.c)
    target_sources(fuzz_unwind_tables PRIVATE
        ${source_root}/runtime/unwind/cfi.c ${source_root}/runtime/unwind/expression.c)
endif()
