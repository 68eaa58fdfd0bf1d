memloupe_layer(placement SOURCES plan.c tier_spec.c)
set_target_properties(placement PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

memloupe_sources(sources plan.c tier_spec.c)
add_library(placement_library MODULE ${sources})
set_target_properties(placement_library PROPERTIES OUTPUT_NAME memloupe-place)
target_link_libraries(placement_library PRIVATE placement Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(placement_library PRIVATE -O2 -fvisibility=hidden -fno-builtin -funwind-tables -ftls-model=initial-exec)
target_compile_definitions(placement_library PRIVATE _FILE_OFFSET_BITS=64)

# A compiler's static unwinder may need a newer glibc than a sysroot has; the board's shared one serves then.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS -static-libgcc)
check_c_source_compiles("#include <unwind.h>\nint main(void) { return _Unwind_Backtrace(0, 0); }" STATIC_UNWINDER_LINKS)
if(STATIC_UNWINDER_LINKS)
    target_link_options(placement_library PRIVATE -static-libgcc)
endif()
target_link_options(placement_library PRIVATE LINKER:-z,now LINKER:-z,defs LINKER:-z,nodelete)
