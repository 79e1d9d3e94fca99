# Each folder of src/ is a library that sees only its own headers and those of the libraries that
# it links, so that an include in the wrong direction does not compile.

# Makes the current folder, and nothing else of src/, visible as "<folder>/<header>".
function(footfall_expose_headers target scope)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  set(root ${PROJECT_BINARY_DIR}/layers/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root})
endfunction()

# footfall_layer(<name> SOURCES <file>... [USES <layer>...] [LIBRARIES <outside library>...])
function(footfall_layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;LIBRARIES" ${ARGN})
  list(TRANSFORM ARG_USES PREPEND ff_)
  add_library(ff_${name} STATIC ${ARG_SOURCES})
  footfall_expose_headers(ff_${name} PUBLIC)
  target_link_libraries(ff_${name} PUBLIC ${ARG_USES} footfall_checks PRIVATE ${ARG_LIBRARIES})
  # Optimising the others would take much longer than their tests do.
  if(FOOTFALL_SANITIZE AND NOT name MATCHES "^(base|model|formats_(ffr|text)|analysis_(causes|context|memory|selection))$")
    target_compile_options(ff_${name} PRIVATE -O0)
  endif()
  # Tracing comparisons helps a fuzzer through a parser. In the analyses it only slows the tests.
  if(FOOTFALL_FUZZ AND name MATCHES "^(analysis_.*|model|render)$")
    target_compile_options(ff_${name} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  elseif(FOOTFALL_FUZZ)
    target_compile_options(ff_${name} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endfunction()
