# A program of its own, linked statically with Valgrind's core and without libc.
if(FOOTFALL_VALGRIND)
  pkg_check_modules(VALGRIND valgrind>=3.19)
endif()
if(NOT FOOTFALL_VALGRIND OR NOT VALGRIND_FOUND)
  message(STATUS "This build has no --engine valgrind.")
  return()
endif()
pkg_get_variable(VALGRIND_PLATFORM valgrind platform)
pkg_get_variable(VALGRIND_LOAD_ADDRESS valgrind valt_load_address)
include(Valgrind.cmake)
find_library(VALGRIND_CORE_LIBRARY coregrind-${VALGRIND_PLATFORM} HINTS ${VALGRIND_LIBRARY_DIRS} REQUIRED)
footfall_check_valgrind(${VALGRIND_VERSION} ${VALGRIND_CORE_LIBRARY})
footfall_valgrind_gpl_version(${VALGRIND_VERSION} RECORDER_GPL_VERSION)
configure_file(${PROJECT_SOURCE_DIR}/packaging/copyright.in ${PROJECT_BINARY_DIR}/copyright @ONLY)

add_executable(footfall-recorder
  accesses.c blocks.c changing_code.c emit.c events.c failure.c hooks.c instrument.c link.c main.c
  modules.c opcode.c process.c requests.c ring.c syscalls.c)
target_include_directories(footfall-recorder PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(footfall-recorder SYSTEM PRIVATE ${VALGRIND_INCLUDE_DIRS})
target_compile_definitions(footfall-recorder PRIVATE
  VGA_amd64=1 VGO_linux=1 VGP_amd64_linux=1 VGPV_amd64_linux_vanilla=1)
# Where Valgrind's libraries hold both machine code and code for link-time optimisation, -fno-lto
# chooses the machine code, in which the wraps work.
target_compile_options(footfall-recorder PRIVATE
  -O2 -fno-lto -fno-stack-protector -fno-strict-aliasing -fno-builtin -fno-pie -U_FORTIFY_SOURCE
  -Wno-unused-parameter)
target_link_options(footfall-recorder PRIVATE
  -static -no-pie -fno-lto -nodefaultlibs -nostartfiles "SHELL:-u _start"
  LINKER:--build-id=none,-Ttext-segment=${VALGRIND_LOAD_ADDRESS}
  LINKER:--wrap=LibVEX_Translate,--wrap=do_iropt_BB,--wrap=vgPlain_do_syscall
  LINKER:--wrap=vgPlain_di_notify_mmap,--wrap=vgPlain_getenv,--wrap=vgPlain_kill_self
  LINKER:--wrap=vgPlain_env_setenv,--wrap=vgPlain_should_we_trace_this_child)
set_property(TARGET footfall-recorder PROPERTY LINK_LIBRARIES "")
target_link_libraries(footfall-recorder PRIVATE ${VALGRIND_LDFLAGS} gcc-sup-${VALGRIND_PLATFORM})
set_target_properties(footfall-recorder PROPERTIES
  POSITION_INDEPENDENT_CODE OFF
  INTERPROCEDURAL_OPTIMIZATION OFF
  UNITY_BUILD OFF
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/footfall)
