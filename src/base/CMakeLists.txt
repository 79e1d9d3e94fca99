footfall_layer(base
  SOURCES descriptor.cpp error.cpp input.cpp isa.cpp lines.cpp output.cpp progress.cpp text.cpp unpack.cpp
          zeroed_array.cpp
  LIBRARIES fmt::fmt PkgConfig::archive)
target_link_libraries(ff_base PUBLIC Threads::Threads)
