footfall_layer(formats_ffr
  SOURCES access_chunks.cpp chunk_feed.cpp chunk_queue.cpp chunks.cpp parts.cpp reader.cpp records.cpp sample_chunks.cpp
          sections.cpp timeline_chunks.cpp trace_chunks.cpp writer.cpp
  USES model
  LIBRARIES fmt::fmt PkgConfig::xxhash PkgConfig::zstd)
