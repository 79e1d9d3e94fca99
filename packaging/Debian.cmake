# `cpack` makes footfall_<version>_<arch>.deb, and another of footfall-mpi if that was built.
# dpkg-shlibdeps finds the libraries that each needs.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The footfall authors <footfall@maintainers.invalid>")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME footfall)
set(CPACK_DEBIAN_MAIN_DESCRIPTION
"footfall watches every memory access of an unmodified program, and says which
line and which data structure miss the cache, and why. It also counts events,
reads and records sampled profiles, puts kernel and application on one
timeline, and traces branches.")
# For `footfall meta flags`, the Python package and the tools.
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS "python3 (>= 3.9)")
# For the names of a processor's events, the text of figures, and accesses as arrays.
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS "libpfm4, fonts-dejavu-core, python3-numpy")
set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/prerm)

set(CPACK_DEBIAN_MPI_PACKAGE_NAME footfall-mpi)
set(CPACK_DEBIAN_MPI_DESCRIPTION
"footfall-mpi spreads the work of `footfall report` over the ranks of an MPI
job, with the same results.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "footfall (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_PACKAGE_RECOMMENDS mpi-default-bin)

include(CPack)
