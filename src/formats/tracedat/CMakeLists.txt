footfall_layer(formats_tracedat
  SOURCES clock.cpp layout.cpp page.cpp reader.cpp
  USES formats_perf
  LIBRARIES fmt::fmt PkgConfig::zlib PkgConfig::zstd)
