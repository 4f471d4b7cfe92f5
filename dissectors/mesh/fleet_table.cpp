#include "dissectors/mesh/fleet_table.h"

namespace fabscope::mesh {
namespace {

/// Longer than the longest wait between two dials, and than the interval of PERF, which names its sender.
constexpr Duration kSettleTime = 1500ms;

/// Whether they listen on the same port or, on one host, on a common base port plus their id.
bool ports_alike(const Members& a, const Members& b) {
  for (const std::uint32_t ours : Systems(a.known)) {
    for (const std::uint32_t theirs : Systems(b.known)) {
      const Endpoint& left = a[ours].identity.address;
      const Endpoint& right = b[theirs].identity.address;
      if (left.port == 0 || right.port == 0) continue;
      if (left.port == right.port || (left.same_host(right) && left.port - ours == right.port - theirs))
        return true;
    }
  }
  return false;
}

bool note_unnamed(Members& members, const Endpoint& end) {
  std::vector<Endpoint>& ends = members.unnamed;
  if (ends.size() == 2 * std::size_t{kMostSystems} || std::ranges::find(ends, end) != ends.end())
    return false;
  ends.push_back(end);
  return true;
}

/// With one direction of each link in view, all that two links share may be an end that neither names.
bool share_unnamed(const Members& a, const Members& b) {
  return std::ranges::any_of(a.unnamed, [&](const Endpoint& end) {
    return std::ranges::find(b.unnamed, end) != b.unnamed.end() && (end.port != 0 || ports_alike(a, b));
  });
}

/// `settled` says that a contradiction has had time to show, so that weaker evidence will do.
bool same_fleet(const Members& a, const Members& b, bool settled) {
  if (a.size != 0 && b.size != 0 && a.size != b.size) return false;
  bool shared = false;
  for (const std::uint32_t system : Systems(a.known & b.known)) {
    const Identity& ours = a[system].identity;
    const Identity& theirs = b[system].identity;
    if (ours.address.port != 0 && theirs.address.port != 0) {
      if (ours.address != theirs.address) return false;
      settled = true;
    }
    if (!ours.same_machine(theirs)) return false;
    shared = shared || settled || ours.address.same_host(theirs.address);
  }
  return settled ? shared || share_unnamed(a, b) : shared && ports_alike(a, b);
}

}  // namespace

FleetTable::FleetTable(Publisher& out, const Config& config)
    : out_(out), config_(config), timer_(out.timers(), [this](Time) { settle(); }) {}

Fleet* FleetTable::fleet_at(const Endpoint& listener, std::uint32_t& system) const {
  for (const auto& fleet : fleets_) {
    for (const std::uint32_t candidate : Systems(fleet->members().known)) {
      if (fleet->members()[candidate].identity.address != listener) continue;
      system = candidate;
      return fleet.get();
    }
  }
  return nullptr;
}

Fleet* FleetTable::fleet_dialling(const Endpoint& dialer, const Endpoint& listener,
                                  std::uint32_t& system) const {
  for (const auto& fleet : fleets_) {
    bool uses_port = false;
    Mask on_host = 0;
    for (const std::uint32_t candidate : Systems(fleet->members().known)) {
      const Endpoint& address = fleet->members()[candidate].identity.address;
      uses_port = uses_port || address.port == listener.port;
      if (address.same_host(dialer)) on_host |= bit(candidate);
    }
    if (!uses_port || on_host == 0) continue;
    system = std::has_single_bit(on_host) ? *Systems(on_host) : kNone;
    return fleet.get();
  }
  return nullptr;
}

void FleetTable::place(FleetHandle& handle, std::array<Identity, 2>& ends, PacketRef packet) {
  Fleet* fleet = handle ? *handle : nullptr;
  for (Side side = 0; side < 2; ++side) {
    Identity& end = ends[side];
    std::uint32_t system = kNone;
    Fleet* const home = end.address.port != 0 ? fleet_at(end.address, system) : nullptr;
    if (home == nullptr) continue;
    if (end.system == kNone && system != ends[other(side)].system) end.system = system;
    // A listener that has come back under another id is no longer the old member.
    if (end.system != system && end.system != kNone) home->members()[system].identity.address.port = 0;
    fleet = fleet == nullptr || fleet == home ? home : &merge_into_older(*fleet, *home);
  }
  if (fleet == nullptr) fleet = &add_fleet();
  handle = fleet->handle();

  bool is_new = false;
  for (const Identity& end : ends) {
    is_new = (end.system != kNone ? fleet->add_member(end, packet)
                                  : note_unnamed(fleet->members(), end.address)) ||
             is_new;
  }
  if (!is_new) return;
  merge_matching(fleet, false);
  if (unsettled_.size() >= limit.fleets.cap) settle();
  unsettled_.push_back(handle);
  timer_.arm(out_.now() + kSettleTime);
}

Fleet& FleetTable::add_fleet() {
  if (fleets_.size() >= limit.fleets.cap) {
    out_.limit_reached(limit.fleets);
    const auto quietest =
        std::ranges::min_element(fleets_, {}, [](const auto& fleet) { return fleet->members().heard; });
    (*quietest)->end_conditions();
    fleets_.erase(quietest);
  }
  Fleet& fleet = *fleets_.emplace_back(std::make_unique<Fleet>(out_, config_));
  fleet.members().heard = out_.now();
  return fleet;
}

Fleet& FleetTable::merge_into_older(Fleet& a, Fleet& b) {
  auto older = std::ranges::find(fleets_, &a, &std::unique_ptr<Fleet>::get);
  auto younger = std::ranges::find(fleets_, &b, &std::unique_ptr<Fleet>::get);
  if (younger < older) std::swap(older, younger);
  for (const Endpoint& end : (*younger)->members().unnamed) note_unnamed((*older)->members(), end);
  (*older)->merge(**younger);
  fleets_.erase(younger);
  return **older;
}

void FleetTable::merge_matching(Fleet* fleet, bool settled) {
  for (std::size_t index = 0; index < fleets_.size(); ++index) {
    Fleet& candidate = *fleets_[index];
    if (&candidate == fleet || !same_fleet(fleet->members(), candidate.members(), settled)) continue;
    fleet = &merge_into_older(*fleet, candidate);
    index = SIZE_MAX;  // start again: with its new members, it may match those passed over
  }
}

void FleetTable::settle() {
  for (const FleetHandle& handle : std::exchange(unsettled_, {})) {
    if (*handle != nullptr) merge_matching(*handle, true);
  }
  for (const auto& fleet : fleets_) {
    Members& members = fleet->members();
    if (members.number == 0 && members.known != 0) members.number = ++last_number_;
  }
}

}  // namespace fabscope::mesh
