# Runs the commands RUN and CHECK, for memloupe_add_test.
foreach(step RUN CHECK)
    execute_process(COMMAND ${${step}} RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
        list(GET ${step} 1 name)
        message(FATAL_ERROR "memloupe ${name} failed: ${status}")
    endif()
endforeach()
