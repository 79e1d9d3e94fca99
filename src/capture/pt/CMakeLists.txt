footfall_layer(capture_pt
  SOURCES code_spaces.cpp decoder.cpp encoder.cpp piece_decoder.cpp pmu.cpp quick_decoder.cpp
          recorder.cpp run_walker.cpp
  USES capture_perf formats_pt
  LIBRARIES Boost::headers fmt::fmt ${IPT_LIBRARY})
