#include "probe/namespaces.h"

#include <fstream>

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/base/error.h"
#include "probe/base/socket.h"

namespace fabscope::probe {

void gain_namespace_rights() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (user == 0) return;
  checked(unshare(CLONE_NEWUSER), "make a user namespace, so this needs root");
  // Without an identity there, no file could be written.
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/uid_map") << fmt::format("{0} {0} 1", user);
  std::ofstream("/proc/self/gid_map") << fmt::format("{0} {0} 1", group);
}

void enter_private_network() {
  checked(unshare(CLONE_NEWNET), "make a network namespace");
  const Socket handle(checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket"));
  ifreq loopback{};
  std::strcpy(loopback.ifr_name, "lo");
  loopback.ifr_flags = IFF_UP;
  checked(ioctl(handle.descriptor(), SIOCSIFFLAGS, &loopback), "bring loopback up");
}

bool may_make_namespaces() {
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) _exit(attempt(gain_namespace_rights) && attempt(enter_private_network) ? 0 : 1);
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace fabscope::probe
