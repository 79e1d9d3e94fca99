footfall_layer(metadata
  SOURCES credentials.cpp documents.cpp driver_credentials.cpp environment.cpp files.cpp
          machine.cpp names.cpp rank.cpp run_metadata.cpp survey.cpp
          credentials/known_tokens.cpp credentials/named_values.cpp credentials/options.cpp
          credentials/programs.cpp credentials/search.cpp credentials/secrecy.cpp
          credentials/shell.cpp credentials/urls.cpp
          make/conditionals.cpp make/credential_flow.cpp make/expander.cpp make/functions.cpp
          make/parser.cpp make/rules.cpp make/syntax.cpp make/variables.cpp
          python/driver.cpp python/expressions.cpp python/interpreter.cpp python/syntax.cpp
          python/tokens.cpp python/values.cpp
  USES base
  LIBRARIES nlohmann_json::nlohmann_json)
set_source_files_properties(run_metadata.cpp PROPERTIES
  COMPILE_DEFINITIONS FOOTFALL_VERSION="${PROJECT_VERSION}")
