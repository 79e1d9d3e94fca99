footfall_layer(formats_pinatrace SOURCES dialect.cpp USES formats_text)
