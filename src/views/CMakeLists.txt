set(web ${PROJECT_SOURCE_DIR}/web)
set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake)
set(page ${CMAKE_CURRENT_BINARY_DIR}/embedded_page.c)
file(GLOB web_files CONFIGURE_DEPENDS ${web}/*.js ${web}/*.css ${web}/*.html)
add_custom_command(OUTPUT ${page} DEPENDS ${web_files} ${embed} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DWEB=${web} -DOUTPUT=${page} -P ${embed})

memloupe_layer(views USES base recording analysis jansson utf8proc z)

# The generated file may not exist yet when the linter reads the compilation database.
add_library(embedded_page STATIC ${page})
set_target_properties(embedded_page PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(views PRIVATE embedded_page)
