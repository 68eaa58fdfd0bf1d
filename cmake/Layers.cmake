# memloupe_layer(NAME [HEADERS_ONLY] [SOURCES file...] [EXCEPT file...] [USES target...])
#
# Makes the current folder a target, by default of all the C files in and under it. Its headers are
# reachable, as "NAME/header.h", only from the targets that list it under USES, so an include across
# layers does not compile.
function(memloupe_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 layer HEADERS_ONLY "" "SOURCES;EXCEPT;USES")
    set(headers ${PROJECT_BINARY_DIR}/layers/${name})
    file(MAKE_DIRECTORY ${headers})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${name} SYMBOLIC)
    if(layer_HEADERS_ONLY)
        add_library(${name} INTERFACE)
        target_include_directories(${name} INTERFACE ${headers})
        return()
    endif()
    if(NOT layer_SOURCES)
        memloupe_sources(layer_SOURCES ${layer_EXCEPT})
    endif()
    add_library(${name} STATIC ${layer_SOURCES})
    target_include_directories(${name} PUBLIC ${headers})
    target_link_libraries(${name} PRIVATE ${layer_USES})
endfunction()

# memloupe_inner_layers(NAME folder...)
#
# Orders the folders of the current one, lowest first. A source file sees, as "NAME/folder/header.h", only its
# own folder and those before it, so an include upwards does not compile.
function(memloupe_inner_layers name)
    set(visible)
    foreach(folder ${ARGN})
        set(headers ${PROJECT_BINARY_DIR}/layers/${name}-${folder})
        list(APPEND visible ${folder})
        file(REMOVE_RECURSE ${headers})
        file(MAKE_DIRECTORY ${headers}/${name})
        foreach(lower ${visible})
            file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${lower} ${headers}/${name}/${lower} SYMBOLIC)
        endforeach()
        file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
        set_source_files_properties(${sources} PROPERTIES INCLUDE_DIRECTORIES ${headers})
    endforeach()
endfunction()

# memloupe_sources(VARIABLE [exception...])
function(memloupe_sources variable)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
    list(REMOVE_ITEM sources "" ${ARGN})
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()
