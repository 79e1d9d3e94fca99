file(GLOB commands CONFIGURE_DEPENDS *.cpp)
list(FILTER commands EXCLUDE REGEX "/(main|manual)[.]cpp$")
footfall_layer(cli SOURCES ${commands} USES session LIBRARIES CLI11::CLI11)

add_executable(footfall main.cpp)
target_link_libraries(footfall PRIVATE ff_cli)

# The man page and the shells' completions come from the same tables as --help.
add_executable(footfall-manual manual.cpp)
target_link_libraries(footfall-manual PRIVATE ff_cli)
set_target_properties(footfall-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(manuals man/man1/footfall.1 bash-completion/completions/footfall zsh/vendor-completions/_footfall
            fish/vendor_completions.d/footfall.fish)
list(TRANSFORM manuals PREPEND ${PROJECT_BINARY_DIR}/share/)
add_custom_command(OUTPUT ${manuals} COMMAND footfall-manual ${manuals} DEPENDS footfall-manual)
add_custom_target(manuals ALL DEPENDS ${manuals})
