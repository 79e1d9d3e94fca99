footfall_layer(formats_tracedat
  SOURCES layout.cpp page.cpp reader.cpp
  USES formats_perf
  LIBRARIES fmt::fmt PkgConfig::zlib PkgConfig::zstd)
