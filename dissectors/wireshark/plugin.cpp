// What Wireshark looks for in a plugin.
#include "dissectors/wireshark/conversation_filters.h"
#include "dissectors/wireshark/hooks.h"
#include "dissectors/wireshark/registration.h"
#include "dissectors/wireshark/statistics.h"

namespace fabscope::wireshark {
namespace {

void register_all() {
  register_protocols();
  register_hooks();
  register_conversation_filters();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

extern const char plugin_version[] = FABSCOPE_VERSION;
extern const int plugin_want_major = WIRESHARK_VERSION_MAJOR;
extern const int plugin_want_minor = WIRESHARK_VERSION_MINOR;

std::uint32_t plugin_describe() { return kPluginKinds; }

void plugin_register() {
  static const proto_plugin dissectors{register_all, attach_hooks};
  static const tap_plugin statistics{register_statistics};
  proto_register_plugin(&dissectors);
  tap_register_plugin(&statistics);
}
}
#pragma GCC visibility pop

}  // namespace fabscope::wireshark
