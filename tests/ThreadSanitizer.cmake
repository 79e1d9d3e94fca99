# footfall-tsan: the layers that threads share are compiled again for ThreadSanitizer, and the others
# are linked as they are. Objects come before libraries, so their copies of inline functions win.
add_executable(footfall-tsan EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/cli/main.cpp)
set_target_properties(footfall-tsan PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(footfall-tsan PRIVATE ff_cli -fsanitize=thread)

foreach(layer base model symbols selection formats_common formats_ffr formats_pt formats_registry formats_text
    capture_engine capture_native capture_pt capture_valgrind memory_cache memory_core memory_findings memory_locality
    memory_objects memory_regions memory branches compat recorders session)
  get_target_property(sources ff_${layer} SOURCES)
  add_library(tsan_${layer} OBJECT EXCLUDE_FROM_ALL ${sources})
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
    set_property(TARGET tsan_${layer} PROPERTY ${property} $<TARGET_PROPERTY:ff_${layer},${property}>)
  endforeach()
  target_compile_options(tsan_${layer} PRIVATE -Og -g1 -UNDEBUG -fsanitize=thread -w)
  set_target_properties(tsan_${layer} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
  target_sources(footfall-tsan PRIVATE $<TARGET_OBJECTS:tsan_${layer}>)
endforeach()
