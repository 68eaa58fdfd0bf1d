# The runtime's folders, lowest first. docs/architecture.md says what each is for.
memloupe_inner_layers(runtime
    core loader libc unwind heap modes python gpu memory resident scan heat process hooks install life injected)

set(fronted hooks/malloc.c hooks/operators.c)
file(GLOB injected CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} injected/*.c)
memloupe_sources(sources hooks/descriptors.c hooks/sampled.c unwind/crosscheck.c unwind/derived.c ${fronted}
    ${injected})

add_library(runtime INTERFACE)
target_include_directories(runtime INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(runtime INTERFACE arch freestanding launch ledger Threads::Threads)
# A hook's frame record must stay in place while the stack is walked, so there are no tail calls. Fortified
# longjmp and stack protectors assume stacks and thread-local storage that the scan and early calls do not have.
target_compile_options(runtime INTERFACE
    -O2 -fPIC -fvisibility=hidden -fno-builtin-malloc -fno-optimize-sibling-calls -fasynchronous-unwind-tables
    -fno-tree-vectorize -fno-delete-null-pointer-checks -fno-stack-protector -fno-plt -U_FORTIFY_SOURCE)
# Lazy binding would enter the loader from hooks and signal handlers.
target_link_options(runtime INTERFACE LINKER:-z,now LINKER:-z,defs LINKER:-z,nodelete LINKER:--as-needed)

add_library(runtime_objects OBJECT ${sources})
target_link_libraries(runtime_objects PUBLIC runtime)
target_compile_definitions(runtime_objects PUBLIC MEMLOUPE_CHECKED=0)

add_library(runtime_library MODULE ${fronted})
target_link_libraries(runtime_library PRIVATE runtime_objects)
set_target_properties(runtime_library PROPERTIES OUTPUT_NAME memloupe)

add_library(runtime_with_descriptors MODULE hooks/descriptors.c ${fronted})
target_link_libraries(runtime_with_descriptors PRIVATE runtime_objects)
set_target_properties(runtime_with_descriptors PROPERTIES OUTPUT_NAME memloupe-descriptors)

add_library(runtime_for_sampling MODULE hooks/sampled.c ${fronted})
target_link_libraries(runtime_for_sampling PRIVATE runtime_objects)
target_compile_definitions(runtime_for_sampling PRIVATE MEMLOUPE_SAMPLING)
set_source_files_properties(hooks/sampled.c PROPERTIES COMPILE_OPTIONS -foptimize-sibling-calls)
set_target_properties(runtime_for_sampling PROPERTIES OUTPUT_NAME memloupe-sampling)

# The same runtime without libc; see injected/injected.h. The supervisor is its loader.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set(shared ${sources})
    list(REMOVE_ITEM shared life/preload.c libc/libc.c hooks/exit.c hooks/system_calls.c hooks/threads.c)
    file(GLOB lower CONFIGURE_DEPENDS ../launch/*.c ../arch/x86*.c)
    add_library(runtime_injected MODULE ${shared} ${fronted} unwind/derived.c ${injected} ${lower})
    target_link_libraries(runtime_injected PRIVATE runtime gcc)
    target_compile_definitions(runtime_injected PRIVATE MEMLOUPE_CHECKED=0 MEMLOUPE_INJECTED=1)
    target_compile_options(runtime_injected PRIVATE -ffunction-sections -fdata-sections)
    set_source_files_properties(injected/strings.c PROPERTIES COMPILE_OPTIONS -fno-builtin)
    set_source_files_properties(injected/storage.c PROPERTIES COMPILE_OPTIONS -foptimize-sibling-calls)
    set(exports ${CMAKE_CURRENT_SOURCE_DIR}/injected/exports.map)
    target_link_options(runtime_injected PRIVATE -nostdlib LINKER:-Bsymbolic,--gc-sections,--build-id,--eh-frame-hdr
        LINKER:--entry=injected_enter,--version-script=${exports})
    set_target_properties(runtime_injected PROPERTIES OUTPUT_NAME memloupe-injected LINK_DEPENDS ${exports})
    install(TARGETS runtime_injected DESTINATION lib/memloupe)
endif()

# For the tests: asserts the invariants, checks every stack against libgcc's unwinder,
# and finds modules as on a glibc before 2.35.
option(MEMLOUPE_CHECKED_RUNTIME "Also build libmemloupe-checked.so" OFF)
if(MEMLOUPE_CHECKED_RUNTIME)
    list(REMOVE_ITEM sources hooks/generated_code.c) # Its private libgcc defines the same names.
    add_library(runtime_checked MODULE ${sources} ${fronted} unwind/crosscheck.c)
    target_link_libraries(runtime_checked PRIVATE runtime)
    target_compile_definitions(runtime_checked PRIVATE MEMLOUPE_CHECKED=1)
    target_link_options(runtime_checked PRIVATE -static-libgcc)
    set_target_properties(runtime_checked PROPERTIES OUTPUT_NAME memloupe-checked)
endif()
