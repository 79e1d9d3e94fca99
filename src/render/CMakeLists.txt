footfall_layer(render
  SOURCES json.cpp text.cpp text_charts.cpp text_layout.cpp
  USES analysis_memory metadata
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json)
