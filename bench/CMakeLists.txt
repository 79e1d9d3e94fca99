set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

foreach(program matrix random_walk)
  add_executable(${program} programs/${program}.c)
  target_compile_options(${program} PRIVATE -O2 -g -fno-tree-vectorize)
endforeach()

add_executable(reuse_distance reuse_distance.cpp)
target_include_directories(reuse_distance PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(reuse_distance PRIVATE ff_analysis_memory ff_formats_ffr fmt::fmt)
