# libfootfall runs inside users' programs: it is never sanitised, and on Linux it needs only libc.
# The recorder tells its work from the program's by its calls and returns, so it makes no tail call.
function(footfall_runtime_library)
  add_library(footfall_runtime SHARED event_names.cpp tester.cpp ${ARGN})
  footfall_expose_headers(footfall_runtime PRIVATE runtime)
  target_include_directories(footfall_runtime PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_definitions(footfall_runtime PRIVATE FOOTFALL_BUILDING)
  target_compile_options(footfall_runtime PRIVATE -O2 -fomit-frame-pointer -fno-optimize-sibling-calls)
  set_target_properties(footfall_runtime PROPERTIES
    OUTPUT_NAME footfall
    EXPORT_NAME footfall
    VERSION ${PROJECT_VERSION}
    SOVERSION 0
    UNITY_BUILD OFF
    C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

if(WIN32)
  footfall_runtime_library(windows/accumulator.cpp windows/session.cpp windows/spans.cpp)
  target_compile_definitions(footfall_runtime PRIVATE NOMINMAX _WIN32_WINNT=0x0A00)
  target_link_options(footfall_runtime PRIVATE -static)
  target_link_libraries(footfall_runtime PRIVATE advapi32)
  return()
endif()

find_path(PFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h REQUIRED)
set(counting_sources event_spec groups kernel lanes libpfm open_event pmus process snapshot
  switch_counter thread_counters)
list(TRANSFORM counting_sources REPLACE ".+" "linux/\\0.cpp")

# Threads' destructors and locks outlive a dlclose().
function(footfall_needs_only_libc target exports)
  target_compile_options(${target} PRIVATE -fno-plt
    $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-threadsafe-statics -U_GLIBCXX_ASSERTIONS>)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE
    LINKER:--as-needed,--no-undefined,-z,now,-z,nodelete,-Bsymbolic-functions
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/linux/${exports})
endfunction()

footfall_runtime_library(environment_capture.c markers.c ${counting_sources}
  linux/counted_regions.cpp linux/lane_writer.cpp linux/regions.cpp linux/shared_file.cpp
  linux/spans.cpp linux/thread_regions.cpp)
footfall_needs_only_libc(footfall_runtime exports.map)
target_compile_options(footfall_runtime PRIVATE "SHELL:-idirafter ${PFM_INCLUDE_DIR}")

if(NOT FOOTFALL_RUNTIME_ONLY)
  add_library(footfall-calls MODULE linux/call_hooks.cpp linux/lane_writer.cpp linux/lanes.cpp
    linux/process.cpp linux/shared_file.cpp)
  footfall_expose_headers(footfall-calls PRIVATE runtime)
  footfall_needs_only_libc(footfall-calls call_hooks.map)
  target_include_directories(footfall-calls PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(footfall-calls PRIVATE -O2)
  set_target_properties(footfall-calls PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/footfall)

  # The same code for `footfall stat` and `doctor`, and for the tests.
  footfall_layer(runtime SOURCES event_names.cpp ${counting_sources} windows/accumulator.cpp
    LIBRARIES ${CMAKE_DL_LIBS})
  target_include_directories(ff_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE ${PFM_INCLUDE_DIR})
  target_compile_definitions(ff_runtime PUBLIC FOOTFALL_BUILDING)
  set_source_files_properties(linux/libpfm.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
