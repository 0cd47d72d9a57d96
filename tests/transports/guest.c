// A plain MPI program of two ranks, which sends one long message and looks at what that did.
//
//   guest intact          prints its signal handlers, signal mask and environment
//   guest sender-dies     the sender is killed halfway through the message
//   guest receiver-dies   the receiver is
#define _GNU_SOURCE
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kCount = 16 << 20, kPage = 64 << 10 };

static void be_killed(int signal) {
  (void)signal;
  raise(SIGKILL);
}

static float value_at(unsigned i) { return (float)((i * 2654435761U) >> 20U); }

// One line for each thing that a library could take over. The caller compares it between runs,
// since MPI changes some of these itself.
static void describe_process(void) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (int number = 1; number < SIGRTMIN - 2; ++number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    const char* handler = action.sa_handler == be_killed ? "mine"
                          : action.sa_handler == SIG_DFL ? "default"
                          : action.sa_handler == SIG_IGN ? "ignored"
                                                         : "foreign";
    printf("signal %d %s %d\n", number, handler, sigismember(&blocked, number));
  }
  for (char** entry = environ; *entry != NULL; ++entry) {
    printf("variable %.*s\n", (int)strcspn(*entry, "="), *entry);
  }
}

static int carry(int rank, float* values, int count) {
  return rank == 0 ? MPI_Send(values, count, MPI_FLOAT, 1, 0, MPI_COMM_WORLD)
                   : MPI_Recv(values, count, MPI_FLOAT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The victim's buffer has a page that kills it when Sluice gets there.
static void lose_a_rank(int rank, int victim, float* values) {
  if (rank == victim) {
    signal(SIGSEGV, be_killed);
    mprotect(values + kCount / 8, kPage, PROT_NONE);
  }
  carry(rank, values, kCount);
  puts("the call returned");
  fflush(stdout);
  _exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
  const char* part = argc > 1 ? argv[1] : "intact";
  const int intact = strcmp(part, "intact") == 0;
  signal(SIGTERM, be_killed);
  signal(SIGBUS, be_killed);
  signal(SIGHUP, be_killed);
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  const int count = intact ? kCount / 16 : kCount;
  float* values =
      mmap(NULL, count * sizeof(float), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < count && rank == 0; ++i) values[i] = value_at(i);
  if (!intact) lose_a_rank(rank, strcmp(part, "sender-dies") == 0 ? 0 : 1, values);

  carry(rank, values, count);
  int wrong = 0;
  for (int i = 0; i < count; ++i) wrong += values[i] != value_at(i);
  if (rank == 0) describe_process();
  MPI_Finalize();
  if (rank == 0) describe_process();
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
