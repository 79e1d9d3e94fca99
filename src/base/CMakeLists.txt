footfall_layer(base
  SOURCES crew.cpp descriptor.cpp error.cpp input.cpp isa.cpp lines.cpp output.cpp progress.cpp recording_file.cpp
          scratch_file.cpp snappy.cpp text.cpp unpack.cpp zeroed_array.cpp
  LIBRARIES Boost::headers fmt::fmt PkgConfig::archive PkgConfig::snappy)
target_link_libraries(ff_base PUBLIC Threads::Threads)
