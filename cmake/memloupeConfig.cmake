# find_package(memloupe) gives the targets memloupe::memloupe and memloupe::header, and this function.
#
# memloupe_add_test(NAME name COMMAND program [argument...] [WORKING_DIRECTORY folder]
#                   [SUPPRESSIONS file...] [OPTIONS option-of-run...] [BUDGET option-of-check...])
#
# Adds a test that fails if the program fails, leaks, or goes over the budget. The program may be a target.
# The recording is NAME.mlp in the current binary folder.
get_filename_component(memloupe_prefix ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
if(NOT TARGET memloupe::memloupe)
    add_executable(memloupe::memloupe IMPORTED GLOBAL)
    set_target_properties(memloupe::memloupe PROPERTIES
        IMPORTED_LOCATION ${memloupe_prefix}/bin/memloupe
        BUDGET_SCRIPT ${CMAKE_CURRENT_LIST_DIR}/RunWithBudget.cmake)
    add_library(memloupe::header INTERFACE IMPORTED GLOBAL)
    set_target_properties(memloupe::header PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${memloupe_prefix}/include)
endif()
unset(memloupe_prefix)

function(memloupe_add_test)
    cmake_parse_arguments(PARSE_ARGV 0 test "" "NAME;WORKING_DIRECTORY" "COMMAND;SUPPRESSIONS;OPTIONS;BUDGET")
    if(NOT DEFINED test_NAME OR NOT DEFINED test_COMMAND OR DEFINED test_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "memloupe_add_test needs NAME and COMMAND, and does not know: ${test_UNPARSED_ARGUMENTS}")
    endif()
    list(GET test_COMMAND 0 program)
    if(TARGET ${program})
        list(REMOVE_AT test_COMMAND 0)
        list(INSERT test_COMMAND 0 $<TARGET_FILE:${program}>)
    endif()
    foreach(file ${test_SUPPRESSIONS})
        get_filename_component(file ${file} ABSOLUTE)
        list(APPEND test_OPTIONS --suppressions ${file})
    endforeach()
    string(MAKE_C_IDENTIFIER ${test_NAME} stem)
    set(recording ${CMAKE_CURRENT_BINARY_DIR}/${stem}.mlp)
    get_target_property(memloupe memloupe::memloupe IMPORTED_LOCATION)
    set(command ${memloupe} run -o ${recording} --error-exitcode=1 ${test_OPTIONS} -- ${test_COMMAND})
    if(NOT test_WORKING_DIRECTORY)
        set(test_WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    endif()
    if(DEFINED test_BUDGET)
        get_target_property(script memloupe::memloupe BUDGET_SCRIPT)
        add_test(NAME ${test_NAME} WORKING_DIRECTORY ${test_WORKING_DIRECTORY} COMMAND ${CMAKE_COMMAND}
            "-DRUN=${command}" "-DCHECK=${memloupe};check;${recording};${test_BUDGET}" -P ${script})
    else()
        add_test(NAME ${test_NAME} WORKING_DIRECTORY ${test_WORKING_DIRECTORY} COMMAND ${command})
    endif()
endfunction()
