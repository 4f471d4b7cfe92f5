// An MPI job that does what the file "order" says: a word, and the rank that it is about.
// Each rank makes the file "WORD.RANK" once it has begun to obey.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct Order {
  char word[32];
  int victim;
};

static struct Order read_order(void) {
  struct Order order = {"run", -1};
  FILE* file = fopen("order", "r");
  if (file != NULL) {
    if (fscanf(file, "%31s %d", order.word, &order.victim) != 2) strcpy(order.word, "run");
    fclose(file);
  }
  return order;
}

static int is(struct Order order, const char* word) { return strcmp(order.word, word) == 0; }

static void confirm(struct Order order, int rank) {
  char name[64];
  snprintf(name, sizeof name, "%s.%d", order.word, rank);
  fclose(fopen(name, "a"));
}

static void compute(void) {
  while (is(read_order(), "compute")) {
    for (volatile long step = 0; step < 5000000; ++step) {}
  }
}

static void wait_for_input(void) {
  while (is(read_order(), "leave")) usleep(300000);
}

int main(int argc, char** argv) {
  static char out[16][6000], in[16][6000];
  int rank, size, one = 1, sum;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (long step = 0;; ++step) {
    struct Order order = read_order();
    MPI_Bcast(&order, sizeof order, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Alltoall(out, sizeof out[0], MPI_BYTE, in, sizeof in[0], MPI_BYTE, MPI_COMM_WORLD);
    if (step > 2) confirm(order, rank);
    const int next = (order.victim + 1) % size;
    if (is(order, "finish")) break;
    if (is(order, "compute")) compute();
    if (is(order, "leave") && rank == order.victim) wait_for_input();
    if (is(order, "collective") && rank == order.victim) MPI_Barrier(MPI_COMM_WORLD);
    if (is(order, "receive") && (rank == order.victim || rank == next)) {
      MPI_Recv(&sum, 1, MPI_INT, rank == next ? order.victim : next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (sum != size) MPI_Abort(MPI_COMM_WORLD, 9);
  }
  MPI_Finalize();
  return 0;
}
