# Each folder of src/ is a library that sees only its own headers and those of the libraries that
# it links, so that an include in the wrong direction does not compile.

# Makes a folder, and nothing else of src/, visible as "<folder>/<header>".
function(footfall_expose_headers target scope folder)
  set(root ${PROJECT_BINARY_DIR}/layers/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root})
endfunction()

# footfall_layer(<folder> [RECURSIVE] [SOURCES <file>...] [USES <folder>...] [LIBRARIES <library>...])
# The target of memory/cache is ff_memory_cache. Without SOURCES it has every .cpp file of the folder.
function(footfall_layer folder)
  cmake_parse_arguments(ARG "RECURSIVE" "" "SOURCES;USES;LIBRARIES" ${ARGN})
  string(REPLACE / _ name ${folder})
  list(TRANSFORM ARG_USES REPLACE / _)
  list(TRANSFORM ARG_USES PREPEND ff_)
  if(ARG_RECURSIVE)
    file(GLOB_RECURSE ARG_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  elseif(NOT ARG_SOURCES)
    file(GLOB ARG_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  endif()
  add_library(ff_${name} STATIC ${ARG_SOURCES})
  footfall_expose_headers(ff_${name} PUBLIC ${folder})
  target_link_libraries(ff_${name} PUBLIC ${ARG_USES} footfall_checks PRIVATE ${ARG_LIBRARIES})
  # Optimising the others would take much longer than their tests do.
  if(FOOTFALL_SANITIZE AND NOT name MATCHES
      "^(base|model|selection|formats_(ffr|text)|memory_(cache|core|findings|locality|objects))$")
    target_compile_options(ff_${name} PRIVATE -O0)
  endif()
  # Tracing comparisons helps a fuzzer through a parser. In the analyses it only slows the tests.
  if(FOOTFALL_FUZZ AND name MATCHES "^(formats_.*|capture_.*|base|metadata|runtime|symbols|report_diff)$")
    target_compile_options(ff_${name} PRIVATE -fsanitize=fuzzer-no-link)
  elseif(FOOTFALL_FUZZ)
    target_compile_options(ff_${name} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  endif()
endfunction()
