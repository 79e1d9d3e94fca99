footfall_layer(formats_memsys
  SOURCES config.cpp fields.cpp memtrace.cpp messages.cpp series_csv.cpp timeseries.cpp
  USES formats_text
  LIBRARIES fmt::fmt)
target_include_directories(ff_formats_memsys SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
