footfall_layer(formats_text
  SOURCES fields.cpp layout.cpp reader.cpp
  USES model
  LIBRARIES fmt::fmt)
