footfall_layer(formats_lackey SOURCES dialect.cpp USES formats_text)
