footfall_layer(analysis_trace
  SOURCES hit_or_miss.cpp level_traffic.cpp reuses.cpp series_outline.cpp summaries.cpp totals.cpp
          window_cutter.cpp
  USES analysis_memory)
