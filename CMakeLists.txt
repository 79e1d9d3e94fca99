cmake_minimum_required(VERSION 3.22)
project(footfall VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "shows what a program really does to the machine")

option(FOOTFALL_TESTS "Build the tests and benchmarks" OFF)
option(FOOTFALL_WERROR "Treat compiler warnings as errors" OFF)
option(FOOTFALL_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(FOOTFALL_VALGRIND "Build the Valgrind engine, if Valgrind is installed" ON)
option(FOOTFALL_RUNTIME_ONLY "Build only libfootfall and its examples, as for Windows" ${WIN32})
set(FOOTFALL_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14))
  message(FATAL_ERROR "footfall needs GCC 12, clang 14 or later, and ${CMAKE_CXX_COMPILER} is version "
                      "${CMAKE_CXX_COMPILER_VERSION}. Name another in CC and CXX, for a new build folder.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # the layers also go into the library behind Python
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${FOOTFALL_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-fno-tree-slp-vectorize)  # it packs small structs through vector registers
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)  # false, in a unity build
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  add_compile_options(-Wno-restrict)  # GCC bug 105329: false alarms about "text" + std::string
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14 AND NOT WIN32)
  # Debian 13's older compilers link with their own libstdc++, which lacks a symbol that the
  # system's libfmt needs. The programs run with the system's libstdc++, which has it.
  add_link_options(LINKER:--allow-shlib-undefined)
endif()

# The recorder and libfootfall run inside other programs, and are never sanitised.
add_library(footfall_checks INTERFACE)
if(FOOTFALL_SANITIZE)
  target_compile_options(footfall_checks INTERFACE
    -fsanitize=${FOOTFALL_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  target_link_options(footfall_checks INTERFACE -fsanitize=${FOOTFALL_SANITIZE})
endif()

include(cmake/Layers.cmake)
find_package(Threads REQUIRED)
add_subdirectory(src/runtime)
add_subdirectory(examples/counters)
include(packaging/InstallLibrary.cmake)
if(FOOTFALL_RUNTIME_ONLY)
  return()
endif()

include(cmake/Dependencies.cmake)

add_subdirectory(src)
add_subdirectory(web)
add_subdirectory(examples)
include(packaging/InstallTool.cmake)
include(packaging/Debian.cmake)

if(FOOTFALL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
