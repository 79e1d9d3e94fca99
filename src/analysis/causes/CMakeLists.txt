footfall_layer(analysis_causes
  SOURCES call_paths.cpp cause_analysis.cpp explain.cpp fault_figures.cpp findings.cpp
          heat_map.cpp line_copies.cpp own_callers.cpp
          patterns.cpp process_counts.cpp sharing.cpp steps.cpp wording.cpp
  USES analysis_context analysis_memory
  LIBRARIES Boost::headers fmt::fmt)
