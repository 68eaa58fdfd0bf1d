memloupe_layer(exact HEADERS_ONLY)
memloupe_sources(sources)
add_library(exact_library MODULE ${sources})
set_target_properties(exact_library PROPERTIES OUTPUT_NAME memloupe-exact)
target_include_directories(exact_library PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(exact_library PRIVATE exact ledger Threads::Threads)
target_compile_options(exact_library PRIVATE -O2 -fvisibility=hidden -fno-plt -ftls-model=initial-exec -U_FORTIFY_SOURCE)
target_link_options(exact_library PRIVATE LINKER:-z,now LINKER:-z,defs LINKER:-z,nodelete)

# One set of flags serves both compilers: clang ignores this file, and it makes gcc ignore clang's flags.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set(function_entry_flags "-p -mfentry")
    set_source_files_properties(hooks.c PROPERTIES COMPILE_OPTIONS -mgeneral-regs-only) # For __fentry__.
else()
    set(function_entry_flags -p)
endif()
configure_file(exact.specs.in ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/exact.specs @ONLY)
