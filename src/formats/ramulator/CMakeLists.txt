footfall_layer(formats_ramulator SOURCES dialect.cpp USES formats_text)
