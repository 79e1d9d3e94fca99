footfall_layer(formats_din SOURCES dialect.cpp writer.cpp USES formats_text)
