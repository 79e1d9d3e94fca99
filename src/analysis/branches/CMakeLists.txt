footfall_layer(analysis_branches
  SOURCES analysis.cpp bridges.cpp call_tracker.cpp flow_code.cpp loops.cpp
  USES model
  LIBRARIES Boost::headers)
