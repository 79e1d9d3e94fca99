footfall_layer(analysis_comparison
  SOURCES comparison.cpp gates.cpp measured.cpp ranks.cpp
  USES analysis_memory
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json)
