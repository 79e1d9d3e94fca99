footfall_layer(analysis_tally
  SOURCES tally_sum.cpp
  USES analysis_causes analysis_regions
  LIBRARIES Boost::headers)
