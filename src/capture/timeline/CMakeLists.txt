footfall_layer(capture_timeline
  SOURCES capture.cpp ftrace.cpp lane_file.cpp lane_strand.cpp sample_strand.cpp switch_records.cpp
          thread_filter.cpp tracefs.cpp weaver.cpp
  USES capture_perf formats_tracedat
  LIBRARIES Boost::headers fmt::fmt)
add_dependencies(ff_capture_timeline footfall-calls)
