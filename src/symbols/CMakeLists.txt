footfall_layer(symbols
  SOURCES source_map.cpp symbol_table.cpp symbolizer.cpp variables.cpp
  USES model
  LIBRARIES Boost::headers PkgConfig::dw)
