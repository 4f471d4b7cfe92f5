// A fleet as the summary shows it: general tables and facts, so that no front end need know the protocol.
#include <fmt/core.h>

#include "dissectors/mesh/fields.h"
#include "dissectors/mesh/fleet.h"

namespace fabscope::mesh {
namespace {

template <typename T>
Value name_value(ValueNames names, T value) {
  const std::string_view name = name_of(names, static_cast<std::uint32_t>(value));
  return name.empty() ? Value(static_cast<std::uint32_t>(value)) : Value(name);
}

Value text_value(const std::string& text) { return text.empty() ? Value() : Value(text); }

std::string address_text(const Endpoint& address) {
  return address.port != 0 ? address.text() : address.host_text();
}

Value device_of(const Identity& identity) {
  if (identity.host.empty()) return {};
  return identity.gpu.empty() ? name_value(kBackendNames, identity.backend & 0xff) : Value(identity.gpu);
}

Value::List systems_value(Mask mask) {
  Value::List systems;
  for (const std::uint32_t system : Systems(mask)) systems.emplace_back(system);
  return systems;
}

}  // namespace

Mask Fleet::everyone() const { return members_.known | members_.listed | (bit(members_.size) - 1); }

std::string Fleet::titled(std::string_view title) const {
  return members_.number > 1 ? fmt::format("{} of fleet {}", title, members_.number) : std::string(title);
}

std::string Fleet::role_of(std::uint32_t system, Mask present) const {
  const Member& member = members_[system];
  if ((members_.known & bit(system)) == 0) return "not seen";
  if (!member.beat_packet.id) return "no beat";
  if ((present & bit(system)) == 0) return member.cut_off ? "gone" : "silent";
  if (member.beat.leads) return "leader";
  return member.beat.leader == kNone ? "leaderless" : "follower";
}

Table Fleet::member_table(Mask present) const {
  Table table{titled("Mesh members"),
              {"System", "Host", "Role", "Term", "Committed", "Applied", "Status", "Last beat"}};
  bool grouped = false;
  for (const std::uint32_t system : Systems(members_.known))
    grouped = grouped || members_[system].beat.group_state != GroupState::none;
  if (grouped) table.columns.insert(table.columns.end(), {"Group", "Round"});
  table.columns.insert(table.columns.end(), {"Address", "GPU"});

  for (const std::uint32_t system : Systems(everyone())) {
    const Member& member = members_[system];
    const Beat& beat = member.beat;
    Value::List& row = table.rows.emplace_back(
        Value::List{system, text_value(member.identity.host), role_of(system, present)});
    if (member.beat_packet.id) {
      row.insert(row.end(), {beat.term, document_text(beat.committed), beat.applied,
                             name_value(kStatusNames, beat.status),
                             duration_text(members_.out.now() - member.beat_packet.time) + " ago"});
      if (grouped)
        row.insert(row.end(), {name_value(kGroupStateNames, beat.group_state), lockstep_.round_of(system)});
    }
    row.resize(table.columns.size() - 2);
    row.push_back((members_.known & bit(system)) != 0 ? Value(address_text(member.identity.address))
                                                      : Value());
    row.push_back(device_of(member.identity));
  }
  return table;
}

Table Fleet::leader_table() const {
  Table table{titled("Mesh leaders"), {"Term", "Leader", "From packet", "Led for"}};
  for (const auto& [key, leadership] : election_.leaderships()) {
    table.rows.push_back({key.first, members_.name(key.second), leadership.first.id.record(),
                          leadership.last - leadership.first.time});
  }
  return table;
}

Table Fleet::hearing_table(Mask present) const {
  Table table{titled("Who hears whom"), {"System"}};
  for (const std::uint32_t system : Systems(everyone()))
    table.columns.push_back(fmt::format("Hears {}", system));
  for (const std::uint32_t system : Systems(everyone())) {
    Value::List& row = table.rows.emplace_back(Value::List{system});
    for (const std::uint32_t other : Systems(everyone())) {
      const bool hears = (members_[system].beat.up & bit(other)) != 0;
      row.emplace_back(other == system ? "." : (present & bit(system)) == 0 ? "?" : hears ? "yes" : "NO");
    }
  }
  return table;
}

void Fleet::report(Report& report) const {
  for (const auto& entry : election_.leaderships()) {
    if (!entry.second.over) report.open_operation(election_.span_of(entry));
  }
  for (Operation& move : moves_.open()) report.open_operation(std::move(move));
  if (members_.known == 0) return;
  // As of the fleet's last frame if the whole of it went quiet: the capture may merely have moved on.
  const Mask present = members_.present(members_.heard);
  report.table(member_table(present));
  if (!election_.leaderships().empty()) report.table(leader_table());
  if (present != 0) report.table(hearing_table(present));
  if (election_.leader() == kNone) return;
  report.status(fmt::format("{} leads term {} at version {}", members_.name(election_.leader()),
                            election_.leaderships().rbegin()->first.first, documents_.newest().version));
}

Value Fleet::facts() const {
  const Mask present = members_.present(members_.heard);
  Value::List members;
  for (const std::uint32_t system : Systems(members_.known)) {
    const Member& member = members_[system];
    const Beat& beat = member.beat;
    const auto of_beat = [&](Value value) { return member.beat_packet.id ? std::move(value) : Value(); };
    members.emplace_back(Value::Object{
        {"system", system},
        {"address", address_text(member.identity.address)},
        {"host", text_value(member.identity.host)},
        {"gpu", text_value(member.identity.gpu)},
        {"link_version", member.identity.version != 0 ? Value(member.identity.version) : Value()},
        {"role", role_of(system, present)},
        {"term", of_beat(beat.term)},
        {"committed",
         of_beat(Value::Object{{"term", beat.committed.term}, {"version", beat.committed.version}})},
        {"applied", of_beat(beat.applied)},
        {"status", of_beat(name_value(kStatusNames, beat.status))},
        {"reason", of_beat(member.reason)},
        {"up", of_beat(systems_value(beat.up))},
        {"group_state", of_beat(name_value(kGroupStateNames, beat.group_state))},
        {"round", lockstep_.round_of(system)},
        {"beat_interval", member.interval}});
  }
  return Value::Object{{"systems", members_.size != 0 ? Value(members_.size) : Value()},
                       {"leader", election_.leader() != kNone ? Value(election_.leader()) : Value()},
                       {"group", text_value(lockstep_.name())},
                       {"members", std::move(members)}};
}

}  // namespace fabscope::mesh
