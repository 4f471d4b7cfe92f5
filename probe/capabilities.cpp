#include "probe/capabilities.h"

#include <memory>
#include <type_traits>

#include <sys/capability.h>
#include <sys/prctl.h>

#include "probe/base/error.h"

namespace fabscope::probe {
namespace {

using CapabilitySet = std::unique_ptr<std::remove_pointer_t<cap_t>, decltype(&cap_free)>;

void set_capabilities(cap_flag_value_t net_raw) {
  const CapabilitySet wanted(cap_init(), cap_free);
  const cap_value_t capability = CAP_NET_RAW;
  for (const cap_flag_t flag : {CAP_PERMITTED, CAP_EFFECTIVE})
    cap_set_flag(wanted.get(), flag, 1, &capability, net_raw);
  checked(cap_set_proc(wanted.get()), "give up capabilities");
  // Otherwise root would get them all back by starting a program.
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up capabilities");
}

}  // namespace

void keep_only_net_raw() {
  cap_flag_value_t held = CAP_CLEAR;
  cap_get_flag(CapabilitySet(cap_get_proc(), cap_free).get(), CAP_NET_RAW, CAP_PERMITTED, &held);
  set_capabilities(held);
}

void drop_capabilities() { set_capabilities(CAP_CLEAR); }

}  // namespace fabscope::probe
