footfall_layer(analysis_causes
  SOURCES call_paths.cpp cause_analysis.cpp explain.cpp findings.cpp heat_map.cpp line_copies.cpp
          patterns.cpp sharing.cpp steps.cpp wording.cpp
  USES analysis_context analysis_memory
  LIBRARIES Boost::headers fmt::fmt)
