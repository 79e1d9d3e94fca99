# Only this program links libbabeltrace2. ../protocol.h says why.
add_executable(footfall-ctf event_decoder.cpp graph.cpp limits.cpp main.cpp merger.cpp sender.cpp)
footfall_expose_headers(footfall-ctf PRIVATE formats/ctf)
target_link_libraries(footfall-ctf PRIVATE ff_model PkgConfig::babeltrace)
set_target_properties(footfall-ctf PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/footfall)
add_dependencies(ff_formats_ctf footfall-ctf)
install(TARGETS footfall-ctf DESTINATION libexec/footfall)

if(babeltrace_VERSION VERSION_GREATER_EQUAL 2.1)
  target_compile_definitions(footfall-ctf PRIVATE FOOTFALL_READS_CTF2)
endif()
