// A rank in a wait that a careless tracer would spoil. It exits with 0 only if nothing has disturbed it.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static volatile sig_atomic_t signals;
static void count(int signal) { signals += signal == SIGRTMIN; }

int main(int argc, char** argv) {
  char byte;
  if (argc != 2) return 2;
  signal(SIGRTMIN, count);
  puts("ready");
  fflush(stdout);
  if (strcmp(argv[1], "epoll") == 0) {
    struct epoll_event event = {.events = EPOLLIN};
    const int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    return epoll_wait(set, &event, 1, -1) != 1;
  }
  if (strcmp(argv[1], "uninterruptible") == 0) {
    if (vfork() == 0) _exit(read(STDIN_FILENO, &byte, 1) < 0);
    return 0;
  }
  while (signals < 2000) {}
  return 0;
}
