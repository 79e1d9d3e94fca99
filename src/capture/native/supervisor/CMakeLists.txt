# A small program of its own. It takes two files of base/ and not the library, so that it starts
# without loading what the rest of base/ needs.
enable_language(ASM)
file(GLOB sources CONFIGURE_DEPENDS *.cpp ../protocol/*.cpp)
add_executable(footfall-supervisor ${sources} routines.S
  ${PROJECT_SOURCE_DIR}/src/base/descriptor.cpp ${PROJECT_SOURCE_DIR}/src/base/error.cpp)
target_include_directories(footfall-supervisor PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(footfall-supervisor PRIVATE ${ZYDIS_LIBRARY} Threads::Threads)
set_target_properties(footfall-supervisor PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/footfall)
install(TARGETS footfall-supervisor DESTINATION libexec/footfall)
