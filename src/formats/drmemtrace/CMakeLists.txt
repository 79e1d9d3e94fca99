footfall_layer(formats_drmemtrace SOURCES entries.cpp reader.cpp USES model LIBRARIES fmt::fmt)
