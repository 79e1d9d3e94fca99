// An MPI program whose rank r sweeps 100 (r + 1)^2 lines, which it learns from the others.
#include <mpi.h>

#include "../programs/sweep.h"

int main(int argc, char** argv) {
  int rank = 0;
  int odd_sum = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int odd = 2 * rank + 1;
  MPI_Scan(&odd, &odd_sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  sweep(100 * odd_sum);
  return MPI_Finalize();
}
