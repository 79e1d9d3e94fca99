footfall_layer(metadata
  SOURCES environment.cpp machine.cpp run_metadata.cpp
  USES base
  LIBRARIES nlohmann_json::nlohmann_json)
set_source_files_properties(run_metadata.cpp PROPERTIES
  COMPILE_DEFINITIONS FOOTFALL_VERSION="${PROJECT_VERSION}")
