footfall_layer(symbols
  SOURCES binary_finder.cpp disassembly.cpp elf_layout.cpp name_list.cpp sections.cpp source_digests.cpp
          source_map.cpp symbol_table.cpp symbolizer.cpp unwinding.cpp variables.cpp
  USES model
  LIBRARIES Boost::headers fmt::fmt PkgConfig::dw PkgConfig::md ${ZYDIS_LIBRARY})
