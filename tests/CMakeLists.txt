set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
find_package(GTest REQUIRED)

add_library(test_support STATIC support/made_up_execution.cpp support/plain_memory.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC ff_pipeline)

add_executable(unit_tests
  analysis/memory_test.cpp
  analysis/selection_test.cpp
  analysis/structures_test.cpp
  base/base_test.cpp
  formats/ffr_test.cpp
  formats/text_test.cpp
  metadata/metadata_test.cpp
  model/model_test.cpp)
target_compile_definitions(unit_tests PRIVATE DATA_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(unit_tests PRIVATE test_support GTest::gtest_main)
add_test(NAME unit_tests COMMAND unit_tests)

if(FOOTFALL_FUZZ)
  foreach(parser ffr options ring text)
    add_executable(fuzz_${parser} fuzz/fuzz_${parser}.cpp)
    target_link_libraries(fuzz_${parser} PRIVATE test_support -fsanitize=fuzzer)
  endforeach()
else()
  # Compiled without being linked, so that the compiler's warnings and clang-tidy cover them.
  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
  add_library(fuzz_objects OBJECT ${fuzz_sources})
  target_link_libraries(fuzz_objects PRIVATE test_support)
  file(GLOB program_sources CONFIGURE_DEPENDS programs/*.c programs/*.cpp)
  add_library(program_objects OBJECT ${program_sources})
  target_include_directories(program_objects PRIVATE ${PROJECT_SOURCE_DIR}/include)

  find_library(ZYDIS_LIBRARY Zydis REQUIRED)
  if(TARGET footfall-recorder)
    add_executable(operand_oracle capture/operand_oracle.cpp)
    target_link_libraries(operand_oracle PRIVATE ff_formats_ffr ${ZYDIS_LIBRARY})
  endif()
endif()
