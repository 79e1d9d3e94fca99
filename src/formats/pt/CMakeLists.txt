footfall_layer(formats_pt
  SOURCES packets.cpp perf_trace.cpp simple_pt.cpp stream.cpp
  USES formats_perf
  LIBRARIES fmt::fmt ${IPT_LIBRARY})
