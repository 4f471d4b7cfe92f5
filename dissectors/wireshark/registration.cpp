#include "dissectors/wireshark/registration.h"

#include <algorithm>

#include <absl/container/node_hash_map.h>

#include "dissectors/registry.h"
#include "dissectors/wireshark/common_fields.h"

namespace fabscope::wireshark {
namespace {

struct Preference {
  const Setting* setting;
  int choice;
  unsigned number;
};

// Wireshark keeps pointers into all of these.
struct Tables {
  std::deque<RegisteredProtocol> protocols;
  absl::node_hash_map<const Field*, RegisteredField> fields;
  absl::node_hash_map<const FindingKind*, RegisteredFinding> findings;
  std::deque<Preference> preferences;
} tables;

/// Zero-filled, so that a spare last entry terminates the list for Wireshark.
template <typename T>
T* epan_array(std::size_t count) {
  return static_cast<T*>(wmem_alloc0(wmem_epan_scope(), count * sizeof(T)));
}

void register_subtree(int& subtree) {
  const std::array<int*, 1> subtrees{&subtree};
  proto_register_subtree_array(subtrees.data(), 1);
}

std::pair<ftenum, int> type_and_base(FieldType type) {
  switch (type) {
    case FieldType::group: return {FT_NONE, BASE_NONE};
    case FieldType::boolean: return {FT_BOOLEAN, BASE_NONE};
    case FieldType::u8: return {FT_UINT8, BASE_DEC};
    case FieldType::u16: return {FT_UINT16, BASE_DEC};
    case FieldType::u32: return {FT_UINT32, BASE_DEC};
    case FieldType::u64: return {FT_UINT64, BASE_DEC};
    case FieldType::i32: return {FT_INT32, BASE_DEC};
    case FieldType::i64: return {FT_INT64, BASE_DEC};
    case FieldType::hex8: return {FT_UINT8, BASE_HEX};
    case FieldType::hex16: return {FT_UINT16, BASE_HEX};
    case FieldType::hex32:
    case FieldType::flags: return {FT_UINT32, BASE_HEX};
    case FieldType::hex64: return {FT_UINT64, BASE_HEX};
    case FieldType::real: return {FT_DOUBLE, BASE_NONE};
    case FieldType::text: return {FT_STRING, BASE_NONE};
    case FieldType::bytes: return {FT_BYTES, BASE_NONE | BASE_ALLOW_ZERO};
    case FieldType::duration: return {FT_RELATIVE_TIME, BASE_NONE};
    case FieldType::packet: return {FT_FRAMENUM, BASE_NONE};
  }
  return {FT_NONE, BASE_NONE};
}

/// Decides the mark that the packet list draws beside the frame linked to.
ft_framenum_type link_type(const Field& link) {
  if (link.role == Role::link_ack) return FT_FRAMENUM_ACK;
  if (link.role == Role::link_request) return FT_FRAMENUM_REQUEST;
  if (link.role == Role::link_original) return FT_FRAMENUM_RETRANS_PREV;
  if (&link == &field.answered_in) return FT_FRAMENUM_RESPONSE;
  return &link == &field.resent_in ? FT_FRAMENUM_RETRANS_NEXT : FT_FRAMENUM_NONE;
}

template <typename Entry>
const Entry* value_strings(ValueNames names) {
  auto* entries = epan_array<Entry>(names.size() + 1);
  std::ranges::transform(names, entries, [](const ValueName& name) {
    return Entry{name.value, epan_string(name.name)};
  });
  return entries;
}

header_field_info& declare(hf_register_info& entry, int& id, std::string_view label, std::string_view name) {
  id = -1;
  entry = {&id, {epan_string(label), epan_string(name), FT_NONE, BASE_NONE, nullptr, 0, nullptr, HFILL}};
  return entry.hfinfo;
}

void register_flag_bits(int owner, const std::string& name, ValueNames flags, std::span<int> ids) {
  const std::uint32_t highest = std::ranges::max(flags, {}, &ValueName::value).value;
  auto* entries = epan_array<hf_register_info>(flags.size());
  for (std::size_t index = 0; index < flags.size(); ++index) {
    std::string bit(flags[index].name);
    for (char& letter : bit) letter = g_ascii_isalnum(letter) ? g_ascii_tolower(letter) : '_';
    header_field_info& info = declare(entries[index], ids[index], flags[index].name, name + '.' + bit);
    info.type = FT_BOOLEAN;
    info.display = highest < 0x100 ? 8 : highest < 0x10000 ? 16 : 32;
    info.bitmask = flags[index].value;
  }
  proto_register_field_array(owner, entries, static_cast<int>(flags.size()));
}

void register_field(const RegisteredProtocol& owner, const Field& declared) {
  const auto [place, fresh] = tables.fields.try_emplace(&declared);
  if (!fresh) return;
  RegisteredField& entry = place->second;
  const std::string name = fmt::format("{}.{}", owner.filter_name, declared.name);
  auto* registration = epan_array<hf_register_info>(1);
  header_field_info& info = declare(*registration, entry.id, declared.label, name);
  std::tie(info.type, info.display) = type_and_base(declared.type);
  if (!declared.help.empty()) info.blurb = epan_string(declared.help);

  const bool named = !declared.values.empty();
  if (declared.type == FieldType::packet) {
    info.strings = FRAMENUM_TYPE(link_type(declared));
  } else if (named && (info.type == FT_UINT64 || info.type == FT_INT64)) {
    info.strings = value_strings<val64_string>(declared.values);
    info.display |= BASE_VAL64_STRING;
  } else if (named && declared.type != FieldType::flags) {
    info.strings = value_strings<value_string>(declared.values);
  }
  proto_register_field_array(owner.id, registration, 1);
  register_subtree(entry.subtree);

  if (named && declared.type == FieldType::flags) {
    entry.bits = {epan_array<int>(declared.values.size()), declared.values.size()};
    register_flag_bits(owner.id, name, declared.values, entry.bits);
  }
  if (owner.protocol == &protocol() || declared.role == Role::none) return;
  const auto common = std::ranges::find(field.rows(), declared.role, &Field::role);
  if (common != field.rows().end()) entry.common = &tables.fields.at(*common);
}

/// An expert info has one severity and an occurrence may have any, so three share each name.
void register_finding(const RegisteredProtocol& owner, expert_module_t* module, const FindingKind& kind) {
  constexpr std::array kLevels{PI_NOTE, PI_WARN, PI_ERROR};
  RegisteredFinding& entry = tables.findings[&kind];
  entry.owner = &owner;
  entry.id = epan_string(kind.id);
  const char* name = epan_string(fmt::format("{}.{}", owner.filter_name, kind.name()));
  auto* registrations = epan_array<ei_register_info>(kLevels.size());
  for (std::size_t index = 0; index < kLevels.size(); ++index) {
    // The usual severity goes last: that is the one which the user's severity table overrides.
    const std::size_t level = (static_cast<std::size_t>(kind.severity) + 1 + index) % kLevels.size();
    entry.by_severity[level] = EI_INIT;
    registrations[index] = {&entry.by_severity[level],
                            {name, PI_SEQUENCE, kLevels[level], epan_string(kind.title), EXPFILL}};
  }
  expert_register_field_array(module, registrations, kLevels.size());
}

void register_preference(module_t* module, const Setting& setting) {
  Preference& value = tables.preferences.emplace_back(
      Preference{&setting, static_cast<int>(setting.initial), setting.initial});
  const char* key = epan_string(setting.key);
  if (setting.choices.empty()) {
    const char* help = epan_string(fmt::format("{} ({} to {})", setting.help, setting.least, setting.most));
    prefs_register_uint_preference(module, key, key, help, 10, &value.number);
    return;
  }
  auto* choices = epan_array<enum_val_t>(setting.choices.size() + 1);
  std::ranges::transform(setting.choices, choices, [](const ValueName& choice) {
    return enum_val_t{epan_string(choice.name), epan_string(choice.name), static_cast<int>(choice.value)};
  });
  prefs_register_enum_preference(module, key, key, epan_string(setting.help), &value.choice, choices, false);
}

void register_protocol(const Protocol& described) {
  RegisteredProtocol& entry = tables.protocols.emplace_back();
  entry.protocol = &described;
  entry.label = epan_string(described.label);
  entry.filter_name = epan_string(described.filter_name);
  // If Wireshark already has a protocol of this name, it has the short name too, and a clash is fatal.
  entry.short_name = described.name == described.filter_name ? entry.label : entry.filter_name;
  const char* title = epan_string(described.title);
  if (proto_name_already_registered(title)) title = epan_string(fmt::format("{} (fabscope)", title));
  entry.id = proto_register_protocol(title, entry.short_name, entry.filter_name);
  register_subtree(entry.subtree);
  entry.marker =
      create_dissector_handle([](tvbuff_t*, packet_info*, proto_tree*, void*) { return 1; }, entry.id);

  for (const Field* declared : described.fields) register_field(entry, *declared);
  expert_module_t* experts = expert_register_protocol(entry.id);
  for (const FindingKind* kind : described.findings) register_finding(entry, experts, *kind);
  if (described.settings.empty()) return;
  module_t* preferences = prefs_register_protocol(entry.id, nullptr);
  for (const Setting* setting : described.settings) register_preference(preferences, *setting);
}

[[noreturn]] void report_unlisted(std::string_view name) {
  REPORT_DISSECTOR_BUG("%.*s is missing from its protocol's table", static_cast<int>(name.size()),
                       name.data());
}

}  // namespace

const char* epan_string(std::string_view text) {
  char* copy = epan_array<char>(text.size() + 1);
  std::ranges::copy(text, copy);
  return copy;
}

void register_protocols() {
  register_protocol(protocol());
  for (const Protocol* described : protocols()) {
    if (!described->reads_dumps) register_protocol(*described);
  }
}

const std::deque<RegisteredProtocol>& registered_protocols() { return tables.protocols; }

const RegisteredProtocol& registered(const Protocol& protocol) {
  const auto found = std::ranges::find(tables.protocols, &protocol, &RegisteredProtocol::protocol);
  if (found == tables.protocols.end()) report_unlisted(protocol.name);
  return *found;
}

const RegisteredField& registered(const Field& declared) {
  const auto found = tables.fields.find(&declared);
  if (found == tables.fields.end()) report_unlisted(declared.name);
  return found->second;
}

RegisteredFinding& registered(const FindingKind& kind) {
  const auto found = tables.findings.find(&kind);
  if (found == tables.findings.end()) report_unlisted(kind.id);
  return found->second;
}

Settings preferred_settings() {
  Settings settings;
  for (const auto& [setting, choice, number] : tables.preferences) {
    settings.set(*setting, setting->choices.empty() ? number : static_cast<std::uint32_t>(choice));
  }
  return settings;
}

}  // namespace fabscope::wireshark
