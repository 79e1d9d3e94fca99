footfall_layer(analysis_memory
  SOURCES cache.cpp cache_analysis.cpp config.cpp curve_estimator.cpp hyperloglog.cpp last_touches.cpp line_index.cpp
          locality.cpp ordered_cache.cpp own_history.cpp
          process_sums.cpp repeat_filter.cpp reuse_histogram.cpp reuse_meter.cpp
          reuse_stack.cpp run_distances.cpp run_condenser.cpp run_linker.cpp
          summary.cpp touch_splitter.cpp window_series.cpp working_set.cpp
  USES model
  LIBRARIES Boost::headers fmt::fmt)
