footfall_layer(render
  SOURCES axis.cpp canvas.cpp figure.cpp json.cpp json_writer.cpp listings.cpp reuse_listing.cpp
          summaries.cpp text.cpp text_charts.cpp text_layout.cpp
  USES analysis_memory analysis_trace metadata
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json PkgConfig::cairo)
