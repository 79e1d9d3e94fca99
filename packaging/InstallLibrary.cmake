# libfootfall, for programs to build against. No installed file names the prefix, so the tree can
# be moved; that is also why the folders under it are fixed.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)

install(TARGETS footfall_runtime EXPORT footfall
  LIBRARY DESTINATION lib
  ARCHIVE DESTINATION lib
  RUNTIME DESTINATION bin
  INCLUDES DESTINATION include)
install(DIRECTORY include/ DESTINATION include)

install(EXPORT footfall NAMESPACE footfall:: FILE footfall-config.cmake DESTINATION lib/cmake/footfall)
# A program that is written for one release works with every later one.
write_basic_package_version_file(footfall-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/footfall-config-version.cmake DESTINATION lib/cmake/footfall)

configure_file(packaging/footfall.pc.in footfall.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/footfall.pc DESTINATION lib/pkgconfig)
