add_library(footfall_runtime SHARED environment_capture.c markers.c)
target_link_libraries(footfall_runtime PRIVATE Threads::Threads)
footfall_expose_headers(footfall_runtime PRIVATE)
target_include_directories(footfall_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_options(footfall_runtime PRIVATE -O2 -fomit-frame-pointer)
set_target_properties(footfall_runtime PROPERTIES
  OUTPUT_NAME footfall
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  UNITY_BUILD OFF
  C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
