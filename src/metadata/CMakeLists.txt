footfall_layer(metadata
  SOURCES credentials.cpp documents.cpp environment.cpp files.cpp machine.cpp names.cpp
          rank.cpp run_metadata.cpp survey.cpp
          make/conditionals.cpp make/expander.cpp make/functions.cpp make/parser.cpp make/rules.cpp
          make/syntax.cpp make/variables.cpp
          python/driver.cpp python/expressions.cpp python/interpreter.cpp python/syntax.cpp
          python/tokens.cpp python/values.cpp
  USES base
  LIBRARIES nlohmann_json::nlohmann_json)
set_source_files_properties(run_metadata.cpp PROPERTIES
  COMPILE_DEFINITIONS FOOTFALL_VERSION="${PROJECT_VERSION}")
