cmake_minimum_required(VERSION 3.21)
project(memloupe VERSION 0.2.0 LANGUAGES C)

option(MEMLOUPE_RUNTIME_ONLY "Build only the preloaded library, which needs nothing but libc" OFF)
option(MEMLOUPE_PLACEMENT_ONLY "Build only the library that serves a placement plan, for any processor" OFF)
option(MEMLOUPE_SANITIZE "Build the code outside the runtime with ASan and UBSan" OFF)
option(MEMLOUPE_FUZZ "With MEMLOUPE_SANITIZE and clang, link the libFuzzer targets" OFF)
option(MEMLOUPE_UNIT_TESTS "Build the unit tests, which need cmocka" OFF)
option(MEMLOUPE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/memloupe)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

add_compile_definitions(_GNU_SOURCE MEMLOUPE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef)
if(MEMLOUPE_WERROR)
    add_compile_options(-Werror)
endif()

include(cmake/Layers.cmake)
find_package(Threads REQUIRED)

if(MEMLOUPE_PLACEMENT_ONLY)
    add_subdirectory(src/placement)
    return()
endif()

# These run inside the profiled program, so they come before the sanitizer flags and never get them.
foreach(layer freestanding ledger arch launch exact placement)
    add_subdirectory(src/${layer})
endforeach()
# The runtime is slow to compile and would come out the same, so `./dev test` copies it from the plain build.
add_subdirectory(src/runtime)
set_property(DIRECTORY src/runtime PROPERTY EXCLUDE_FROM_ALL ${MEMLOUPE_SANITIZE})
if(MEMLOUPE_RUNTIME_ONLY)
    return()
endif()

if(MEMLOUPE_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()
if(MEMLOUPE_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

foreach(layer base symbols recording supervisor analysis views pagetable cli)
    add_subdirectory(src/${layer})
endforeach()

include(cmake/Install.cmake)

if(MEMLOUPE_UNIT_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
    add_subdirectory(tests/fuzz)
endif()
