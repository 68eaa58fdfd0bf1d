# find_package(memloupe) gives the targets memloupe::memloupe and memloupe::header, and this function.
#
# memloupe_add_test(NAME name COMMAND program [argument...] [WORKING_DIRECTORY folder]
#                   [SUPPRESSIONS file...] [OPTIONS option-of-run...] [BUDGET option-of-check...]
#                   [ALLOW_PARTIAL])
#
# Adds a test that fails if the program fails, leaks, goes over the budget, or, without ALLOW_PARTIAL, cannot be
# checked. The program may be a target. The recording is NAME.mlp in the current binary folder.
get_filename_component(memloupe_prefix ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
if(NOT TARGET memloupe::memloupe)
    add_executable(memloupe::memloupe IMPORTED GLOBAL)
    set_target_properties(memloupe::memloupe PROPERTIES IMPORTED_LOCATION ${memloupe_prefix}/bin/memloupe)
    add_library(memloupe::header INTERFACE IMPORTED GLOBAL)
    set_target_properties(memloupe::header PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${memloupe_prefix}/include)
endif()
unset(memloupe_prefix)

# Adds an argument to the CMake code in `code`.
function(_memloupe_add_word word)
    set(code "${code} [=======[\n${word}]=======]" PARENT_SCOPE)
endfunction()

function(memloupe_add_test)
    cmake_parse_arguments(PARSE_ARGV 0 test "ALLOW_PARTIAL" "NAME;WORKING_DIRECTORY" "COMMAND;SUPPRESSIONS;OPTIONS;BUDGET")
    if(NOT DEFINED test_NAME OR NOT DEFINED test_COMMAND OR DEFINED test_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "memloupe_add_test needs NAME and COMMAND, and does not know: ${test_UNPARSED_ARGUMENTS}")
    endif()
    if(NOT test_WORKING_DIRECTORY)
        set(test_WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    endif()

    # Both commands judge the same run, so what one accepts the other must.
    set(partial "")
    if(test_ALLOW_PARTIAL OR ";${test_OPTIONS};${test_BUDGET};" MATCHES ";--allow-partial;")
        set(partial --allow-partial)
    endif()

    # Tests may run side by side, so no two share a recording.
    string(REGEX REPLACE "[^A-Za-z0-9_.+-]" "_" stem "${test_NAME}")
    if(NOT stem STREQUAL test_NAME)
        string(SHA1 hash "${test_NAME}")
        string(SUBSTRING ${hash} 0 8 hash)
        string(APPEND stem .${hash})
    endif()
    set(recording ${CMAKE_CURRENT_BINARY_DIR}/${stem}.mlp)
    get_target_property(memloupe memloupe::memloupe IMPORTED_LOCATION)

    set(start NAME ${test_NAME} WORKING_DIRECTORY ${test_WORKING_DIRECTORY} COMMAND)
    if(DEFINED test_BUDGET)
        set(script "\"$@\" && exec")
        foreach(word IN ITEMS ${memloupe} check ${recording} ${partial} ${test_BUDGET})
            string(REPLACE "'" "'\\''" word "${word}")
            string(APPEND script " '${word}'")
        endforeach()
        list(APPEND start /bin/sh -c "${script}" sh)
    endif()
    list(APPEND start ${memloupe} run -o ${recording} --error-exitcode=1 ${partial} ${test_OPTIONS})
    foreach(file ${test_SUPPRESSIONS})
        get_filename_component(file ${file} ABSOLUTE)
        list(APPEND start --suppressions ${file})
    endforeach()
    list(APPEND start --)

    # As a list, the program's arguments would be split at semicolons, and lose the empty ones.
    set(code "")
    foreach(word IN LISTS start)
        _memloupe_add_word("${word}")
    endforeach()
    set(section "")
    set(previous "")
    math(EXPR last "${ARGC} - 1")
    foreach(index RANGE ${last})
        set(word "${ARGV${index}}")
        if(word MATCHES "^(NAME|WORKING_DIRECTORY|COMMAND|SUPPRESSIONS|OPTIONS|BUDGET|ALLOW_PARTIAL)$")
            set(section "${word}")
        elseif(previous MATCHES "^COMMAND$" AND TARGET "${word}")
            _memloupe_add_word("$<TARGET_FILE:${word}>")
        elseif(section MATCHES "^COMMAND$")
            _memloupe_add_word("${word}")
        endif()
        set(previous "${word}")
    endforeach()
    set(definition ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/memloupe.${stem}.cmake)
    file(WRITE ${definition} "add_test(${code})\n")
    include(${definition})
endfunction()
