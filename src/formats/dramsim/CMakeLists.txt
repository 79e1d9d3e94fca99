footfall_layer(formats_dramsim SOURCES dialect.cpp USES formats_text)
