footfall_layer(formats_champsim SOURCES reader.cpp USES model LIBRARIES fmt::fmt)
