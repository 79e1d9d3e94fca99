footfall_layer(render
  SOURCES axis.cpp branch_listing.cpp branch_text.cpp json_branches.cpp
          callgrind.cpp canvas.cpp comparison.cpp counters.cpp doctor.cpp figure.cpp
          html.cpp json.cpp json_counters.cpp json_explanation.cpp json_memory.cpp json_profile.cpp json_writer.cpp
          listings.cpp memory_text.cpp pprof.cpp profile_exports.cpp profile_text.cpp profile_words.cpp
          rank_text.cpp reuse_listing.cpp summaries.cpp text.cpp text_charts.cpp text_layout.cpp
          chrome.cpp json_timeline.cpp perfetto.cpp timeline_lanes.cpp timeline_text.cpp timeline_words.cpp
  USES analysis_branches analysis_causes analysis_comparison analysis_memory analysis_profile analysis_regions
       analysis_timeline analysis_trace metadata
  LIBRARIES fmt::fmt footfall_page nlohmann_json::nlohmann_json PkgConfig::cairo PkgConfig::zlib)
target_include_directories(ff_render SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
