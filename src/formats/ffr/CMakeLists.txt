footfall_layer(formats_ffr
  SOURCES chunk_queue.cpp chunks.cpp reader.cpp records.cpp sections.cpp writer.cpp
  USES model
  LIBRARIES fmt::fmt PkgConfig::xxhash PkgConfig::zstd)
