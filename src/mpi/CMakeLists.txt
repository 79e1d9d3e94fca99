# Only MPI's C interface is used, and footfall itself never needs it.
find_package(MPI COMPONENTS C QUIET)
if(NOT MPI_C_FOUND OR FOOTFALL_SANITIZE)
  return()
endif()

add_executable(footfall-mpi job.cpp main.cpp)
footfall_expose_headers(footfall-mpi PRIVATE mpi)
target_compile_definitions(footfall-mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(footfall-mpi PRIVATE ff_cli MPI::MPI_C)
