footfall_layer(formats_ctf
  SOURCES decoder_process.cpp files.cpp reader.cpp receiver.cpp repair.cpp writer.cpp
  USES model
  LIBRARIES Boost::headers fmt::fmt ${CMAKE_DL_LIBS})

# Only this program links libbabeltrace2. protocol.h says why.
add_executable(footfall-ctf
  decoder/event_decoder.cpp decoder/graph.cpp decoder/limits.cpp decoder/main.cpp decoder/merger.cpp
  decoder/sender.cpp)
footfall_expose_headers(footfall-ctf PRIVATE)
target_link_libraries(footfall-ctf PRIVATE ff_model Boost::headers fmt::fmt PkgConfig::babeltrace)
set_target_properties(footfall-ctf PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/footfall)
add_dependencies(ff_formats_ctf footfall-ctf)
install(TARGETS footfall-ctf DESTINATION libexec/footfall)

if(babeltrace_VERSION VERSION_GREATER_EQUAL 2.1)
  target_compile_definitions(footfall-ctf PRIVATE FOOTFALL_READS_CTF2)
endif()
