footfall_layer(analysis_causes
  SOURCES call_paths.cpp cause_analysis.cpp cells.cpp explain.cpp findings.cpp heat_map.cpp
          line_use.cpp patterns.cpp sharing.cpp wording.cpp
  USES analysis_context analysis_memory
  LIBRARIES Boost::headers fmt::fmt)
