#include "capture/privileges.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <grp.h>
#include <pwd.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

namespace fabscope::capture {
namespace {

Result<> become(const std::string& user) {
  const passwd* entry = getpwnam(user.c_str());
  if (entry == nullptr) return failure("no user '{}'; give -Z a name from /etc/passwd", user);
  if (entry->pw_uid == geteuid()) return {};
  if (setgid(entry->pw_gid) != 0 || initgroups(entry->pw_name, entry->pw_gid) != 0 ||
      setuid(entry->pw_uid) != 0) {
    return failure("cannot become '{}': {}; -Z needs root", user, std::strerror(errno));
  }
  return {};
}

}  // namespace

Result<> drop_privileges(const std::string& user, bool creates_files) {
  if (!user.empty()) {
    if (auto changed = become(user); !changed) return changed;
  } else if (geteuid() == 0 && !creates_files) {
    // A user namespace may map no other user. Root without capabilities is then the least there is.
    const char* invoker = std::getenv("SUDO_USER");
    (void)become(invoker != nullptr ? invoker : "nobody");
  }
  cap_t none = cap_init();
  const bool dropped = cap_set_proc(none) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
  cap_free(none);
  if (!dropped) return failure("cannot give up capabilities: {}", std::strerror(errno));
  return {};
}

}  // namespace fabscope::capture
