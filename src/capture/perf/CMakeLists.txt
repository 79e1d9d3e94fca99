footfall_layer(capture_perf
  SOURCES child_watcher.cpp code_map.cpp event_catalog.cpp kernel_code.cpp probes.cpp region_file.cpp ring.cpp
          run_counters.cpp running_process.cpp sample_decoder.cpp sampler.cpp stack_builder.cpp
  USES capture_launch counting formats_perf symbols
  LIBRARIES Boost::headers fmt::fmt)
