set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

foreach(program allocations blocking many_threads matrix random_walk shared_table stolen_time tiny_calls)
  add_executable(${program} programs/${program}.c)
  target_compile_options(${program} PRIVATE -O2 -g -fno-tree-vectorize)
endforeach()
target_compile_options(tiny_calls PRIVATE -finstrument-functions)
target_link_libraries(blocking PRIVATE Threads::Threads)
target_link_libraries(many_threads PRIVATE Threads::Threads)
target_link_libraries(shared_table PRIVATE Threads::Threads)

add_executable(kernels kernels/arrays.c kernels/links.c kernels/main.c kernels/others.c)
set_target_properties(kernels PROPERTIES UNITY_BUILD OFF)
target_compile_options(kernels PRIVATE -O3 -g -fno-strict-aliasing)
target_link_libraries(kernels PRIVATE m)

# Like bin/footfall, it finds the supervisor in ../libexec/footfall.
add_executable(capture_alone capture_alone.cpp)
target_link_libraries(capture_alone PRIVATE ff_capture_native fmt::fmt)

add_executable(reuse_distance reuse_distance.cpp)
target_include_directories(reuse_distance PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(reuse_distance PRIVATE ff_memory_locality ff_formats_ffr fmt::fmt)

# Generated now, so that clang-tidy has the header without a build.
find_program(PROTOC protoc REQUIRED)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET protobuf)
set(schema_folder ${PROJECT_SOURCE_DIR}/src/formats/memsys)
set(generated ${PROJECT_BINARY_DIR}/generated)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema_folder}/memsys.proto)
if(${schema_folder}/memsys.proto IS_NEWER_THAN ${generated}/memsys.pb.h)
  file(MAKE_DIRECTORY ${generated})
  execute_process(COMMAND ${PROTOC} -I${schema_folder} --cpp_out=${generated} memsys.proto
    COMMAND_ERROR_IS_FATAL ANY)
endif()
add_executable(protobuf_loop EXCLUDE_FROM_ALL protobuf_loop.cpp ${generated}/memsys.pb.cc)
set_target_properties(protobuf_loop PROPERTIES UNITY_BUILD OFF)
target_include_directories(protobuf_loop SYSTEM PRIVATE ${generated})
target_link_libraries(protobuf_loop PRIVATE PkgConfig::protobuf)

add_executable(pt_loop EXCLUDE_FROM_ALL pt_loop.cpp)
target_link_libraries(pt_loop PRIVATE ${IPT_LIBRARY} fmt::fmt)

pkg_check_modules(papi REQUIRED IMPORTED_TARGET papi)
add_executable(counters counters.cpp)
target_link_libraries(counters PRIVATE footfall_runtime PkgConfig::papi fmt::fmt)
