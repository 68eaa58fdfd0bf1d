set(sources
    core/journal.c core/linking.c core/list.c core/lock.c core/pages.c core/procfs.c core/unexported.c
    heap/account.c heap/allocator.c heap/bad_calls.c heap/block_map.c heap/lane.c heap/peak.c heap/pools.c
    heap/quarantine.c heap/scrub.c heap/sites.c
    hooks/exec.c hooks/exit.c hooks/extensions.c hooks/malloc.c hooks/mappings.c hooks/operators.c
    hooks/requests.c hooks/sandbox.c hooks/signals.c hooks/threads.c
    process/children.c process/descriptors.c process/ending.c process/sandbox.c process/signals.c
    process/start.c process/threads.c
    scan/blocks.c scan/findings.c scan/guard.c scan/interior.c scan/lsan.c scan/mappings.c scan/mark.c
    scan/origin.c scan/parking.c scan/places.c scan/release.c scan/roots.c scan/scan.c
    unwind/cfi.c unwind/cursor.c unwind/expression.c unwind/frames.c unwind/modules.c unwind/routes.c
    unwind/walker.c)

find_package(Threads REQUIRED)
memloupe_layer(runtime)
target_include_directories(runtime INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(runtime INTERFACE arch launch ledger Threads::Threads)
# A hook's frame record must stay in place while the stack is walked, so there are no tail calls. Fortified
# longjmp and stack protectors assume stacks and thread-local storage that the scan and early calls do not have.
target_compile_options(runtime INTERFACE
    -O2 -fPIC -fvisibility=hidden -fno-builtin-malloc -fno-optimize-sibling-calls -fasynchronous-unwind-tables
    -fno-delete-null-pointer-checks -fno-stack-protector -fno-plt -U_FORTIFY_SOURCE)
# Lazy binding would enter the loader from hooks and signal handlers.
target_link_options(runtime INTERFACE LINKER:-z,now LINKER:-z,defs LINKER:-z,nodelete LINKER:--as-needed)

add_library(runtime_objects OBJECT ${sources})
target_link_libraries(runtime_objects PUBLIC runtime)
target_compile_definitions(runtime_objects PUBLIC MEMLOUPE_CHECKED=0)

add_library(runtime_library MODULE)
target_link_libraries(runtime_library PRIVATE runtime_objects)
set_target_properties(runtime_library PROPERTIES OUTPUT_NAME memloupe)

add_library(runtime_with_descriptors MODULE hooks/descriptors.c)
target_link_libraries(runtime_with_descriptors PRIVATE runtime_objects)
set_target_properties(runtime_with_descriptors PROPERTIES OUTPUT_NAME memloupe-descriptors)

# For the tests: checks every stack against libgcc's unwinder, and finds modules as on a glibc before 2.35.
option(MEMLOUPE_CHECKED_RUNTIME "Also build libmemloupe-checked.so" OFF)
if(MEMLOUPE_CHECKED_RUNTIME)
    add_library(runtime_checked MODULE ${sources} unwind/crosscheck.c)
    target_link_libraries(runtime_checked PRIVATE runtime)
    target_compile_definitions(runtime_checked PRIVATE MEMLOUPE_CHECKED=1)
    target_link_options(runtime_checked PRIVATE -static-libgcc)
    set_target_properties(runtime_checked PROPERTIES OUTPUT_NAME memloupe-checked)
endif()
