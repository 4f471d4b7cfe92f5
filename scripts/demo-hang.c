// Four ranks sum numbers, until one of them waits for input that never comes.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void read_next_batch(void) {
  fclose(fopen("hung", "w"));
  sleep(120);
}

int main(int argc, char** argv) {
  int rank, sum;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 5; ++step) {
    if (step == 3 && rank == 2) read_next_batch();
    MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
