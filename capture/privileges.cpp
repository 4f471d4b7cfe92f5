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

/// Null unless this is root under sudo.
const char* sudo_caller() { return geteuid() == 0 ? std::getenv("SUDO_USER") : nullptr; }

bool join_groups(const passwd& user) {
  return setgid(user.pw_gid) == 0 && initgroups(user.pw_name, user.pw_gid) == 0;
}

Result<> become(const std::string& user) {
  const passwd* entry = getpwnam(user.c_str());
  if (entry == nullptr) return failure("no user '{}'; give -Z a name from /etc/passwd", user);
  if (entry->pw_uid == geteuid()) return {};
  if (!join_groups(*entry) || setuid(entry->pw_uid) != 0) {
    return failure("cannot become '{}': {}; -Z needs root", user, std::strerror(errno));
  }
  return {};
}

}  // namespace

Result<> drop_privileges(const std::string& user, bool creates_files) {
  if (!user.empty()) {
    if (auto changed = become(user); !changed) return changed;
  } else if (const char* caller = sudo_caller(); caller != nullptr || (geteuid() == 0 && !creates_files)) {
    // A user namespace may map no other user. Root without capabilities is then the least there is.
    (void)become(caller != nullptr ? caller : "nobody");
  }
  cap_t none = cap_init();
  const bool dropped = cap_set_proc(none) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
  cap_free(none);
  if (!dropped) return failure("cannot give up capabilities: {}", std::strerror(errno));
  return {};
}

Result<> create_for_caller(const std::function<Result<>()>& create) {
  const char* caller = sudo_caller();
  const passwd* entry = caller != nullptr ? getpwnam(caller) : nullptr;
  if (entry != nullptr && join_groups(*entry) && seteuid(entry->pw_uid) == 0) {
    const bool created = create().has_value();
    if (seteuid(0) != 0) return failure("cannot become root again: {}", std::strerror(errno));
    if (created) return {};
  }
  return create();
}

}  // namespace fabscope::capture
