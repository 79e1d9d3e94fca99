footfall_layer(formats_text
  SOURCES clean_row.cpp dialect.cpp evidence.cpp fields.cpp gem5_dialect.cpp header.cpp layout.cpp
          reader.cpp unread.cpp writer.cpp
  USES model
  LIBRARIES fmt::fmt)
