footfall_layer(formats_text
  SOURCES clean_row.cpp dialect.cpp fields.cpp layout.cpp reader.cpp writer.cpp
  USES model
  LIBRARIES fmt::fmt)
