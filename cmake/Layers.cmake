# memloupe_layer(NAME [SOURCES file...] [USES target...])
#
# Makes the current folder a target. Its headers are reachable, as "NAME/header.h", only from the
# targets that list it under USES, so an include across layers does not compile.
function(memloupe_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES")
    set(headers ${PROJECT_BINARY_DIR}/layers/${name})
    file(MAKE_DIRECTORY ${headers})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${name} SYMBOLIC)
    if(layer_SOURCES)
        add_library(${name} STATIC ${layer_SOURCES})
        target_include_directories(${name} PUBLIC ${headers})
        target_link_libraries(${name} PRIVATE ${layer_USES})
    else()
        add_library(${name} INTERFACE)
        target_include_directories(${name} INTERFACE ${headers})
    endif()
endfunction()
