add_library(footfall_analysis MODULE access_stream.cpp capi.cpp)
footfall_expose_headers(footfall_analysis PRIVATE capi)
target_link_libraries(footfall_analysis PRIVATE ff_session)
set_target_properties(footfall_analysis PROPERTIES
  OUTPUT_NAME footfall-analysis
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/footfall)
