#pragma once

#include <deque>
#include <span>
#include <vector>

#include "dissectors/core/model/finding.h"
#include "dissectors/core/model/protocol.h"
#include "dissectors/core/model/settings.h"
#include "dissectors/wireshark/epan.h"

/// The core's tables as Wireshark's protocols, fields, expert infos and preferences.
namespace fabscope::wireshark {

struct RegisteredProtocol {
  const Protocol* protocol = nullptr;
  int id = -1;
  int subtree = -1;
  const char* short_name = nullptr;
  const char* label = nullptr;
  const char* filter_name = nullptr;
  dissector_handle_t marker = nullptr;  ///< calling it adds the protocol to the frame's layers, and no more

  bool enabled() const { return proto_is_protocol_enabled(find_protocol_by_id(id)) != 0; }
};

struct RegisteredField {
  int id = -1;
  int subtree = -1;
  std::span<int> bits = {};                 ///< of FieldType::flags, a boolean for each name
  const RegisteredField* common = nullptr;  ///< the `fabscope` field of the same Role
};

struct RegisteredFinding {
  const RegisteredProtocol* owner = nullptr;
  const char* id = nullptr;
  std::array<expert_field, 3> by_severity{};
};

void register_protocols();

const std::deque<RegisteredProtocol>& registered_protocols();
/// Each throws Wireshark's "dissector bug" for something that is in no protocol's table.
const RegisteredProtocol& registered(const Protocol& protocol);
const RegisteredField& registered(const Field& declared);
RegisteredFinding& registered(const FindingKind& kind);

/// The core's settings as the preferences have them now.
Settings preferred_settings();

/// A NUL-terminated copy that lasts as long as Wireshark's registrations.
const char* epan_string(std::string_view text);

}  // namespace fabscope::wireshark
