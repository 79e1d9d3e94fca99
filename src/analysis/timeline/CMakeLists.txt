footfall_layer(analysis_timeline
  SOURCES advice.cpp analysis.cpp calls.cpp code_names.cpp latencies.cpp ledger.cpp
          sampled_stacks.cpp scheduler.cpp
  USES model
  LIBRARIES Boost::headers fmt::fmt)
