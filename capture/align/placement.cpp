#include "capture/align/placement.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

namespace fabscope::capture {
namespace {

using Direction = Survey::Direction;

/// The one address that is at an end of all these directions, if they lead to two others or more.
std::optional<Endpoint> common_host(const std::vector<const Direction*>& directions) {
  const auto in_all = [&](const Endpoint& host) {
    return std::ranges::all_of(directions,
                               [&](const Direction* one) { return one->src == host || one->dst == host; });
  };
  const Direction& any = *directions.front();
  if (in_all(any.src) == in_all(any.dst)) return std::nullopt;
  return in_all(any.src) ? any.src : any.dst;
}

/// Weighs the evidence, strongest first.
class Placer {
 public:
  Placer(const std::vector<Comparison>& comparisons, const std::vector<Survey>& surveys)
      : comparisons_(comparisons), surveys_(surveys), own_macs_(surveys.size()) {}

  std::vector<Placement> run() && {
    by_cooked_headers();
    by_timing();
    by_common_host();
    by_mac_addresses();
    by_the_other_end();
    by_the_number_of_copies();
    remove_far_ends();
    std::vector<Placement> placements;
    placements.reserve(placed_.size());
    for (const auto& [where, shown] : placed_) placements.push_back({where.first, where.second, shown});
    return placements;
  }

 private:
  using HostInFile = std::pair<Endpoint, std::size_t>;

  bool at(const Endpoint& host, std::size_t file) const { return placed_.contains({host, file}); }
  void place(const Endpoint& host, std::size_t file, bool shown = true) {
    if (host.family != Family::mac || host.low != 0) placed_[{host, file}] |= shown;
  }
  void orient(const Comparison& comparison, std::size_t lower_end, bool shown = true) {
    place(comparison.hosts.lower, lower_end, shown);
    place(comparison.hosts.higher, comparison.other_than(lower_end), shown);
    oriented_.emplace_back(&comparison, lower_end);
  }
  /// A file is not a host's if another file sees that host's packets sooner.
  void remove_far_ends() {
    for (const auto& [comparison, lower_end] : oriented_) {
      placed_.erase({comparison->hosts.lower, comparison->other_than(lower_end)});
      placed_.erase({comparison->hosts.higher, lower_end});
    }
  }
  std::set<std::pair<std::size_t, Family>> placed_families() const {
    std::set<std::pair<std::size_t, Family>> families;
    for (const auto& [where, shown] : placed_) families.emplace(where.second, where.first.family);
    return families;
  }
  static bool undecided(const Comparison& comparison) {
    return !comparison.fit->forward_leaves_first && !comparison.fit->same_capture_point &&
           !comparison.in_more_files && !comparison.in_first->for_others && !comparison.in_second->for_others;
  }

  /// What both arrives and leaves is only forwarded.
  void by_cooked_headers() {
    for (std::size_t file = 0; file < surveys_.size(); ++file) {
      for (const Direction& direction : surveys_[file].directions) {
        if (direction.leaves != direction.arrives)
          place(direction.leaves ? direction.src : direction.dst, file);
      }
    }
  }

  void by_timing() {
    for (const Comparison& comparison : comparisons_) {
      if (const auto forward = comparison.fit->forward_leaves_first)
        orient(comparison, *forward ? comparison.first : comparison.second);
    }
    remove_far_ends();
  }

  /// A host's own capture has that host at one end of every packet, but for those that a switch floods.
  void by_common_host() {
    absl::flat_hash_set<const Direction*> flooded;
    for (const Comparison& comparison : comparisons_) {
      if (comparison.in_more_files) flooded.insert({comparison.in_first, comparison.in_second});
    }
    const auto families = placed_families();
    absl::flat_hash_set<HostInFile> claims;
    for (std::size_t file = 0; file < surveys_.size(); ++file) {
      std::map<Family, std::vector<const Direction*>> unplaced;
      for (const Direction& direction : surveys_[file].directions) {
        if (!families.contains({file, direction.src.family}) && !direction.for_others &&
            !flooded.contains(&direction))
          unplaced[direction.src.family].push_back(&direction);
      }
      for (const auto& [family, directions] : unplaced) {
        if (const auto host = common_host(directions)) claims.emplace(*host, file);
      }
    }
    if (claims.empty()) return;
    for (const auto& [host, file] : claims) place(host, file);

    // A host with two addresses and one peer looks like that peer. Then both files seem to be the peer's.
    std::vector<HostInFile> contested;
    for (const Comparison& comparison : comparisons_) {
      for (const Endpoint& host : {comparison.hosts.lower, comparison.hosts.higher}) {
        if (at(host, comparison.first) && at(host, comparison.second) && !comparison.fit->same_capture_point)
          contested.insert(contested.end(), {{host, comparison.first}, {host, comparison.second}});
      }
    }
    for (const HostInFile& claim : contested) {
      if (claims.contains(claim)) placed_.erase(claim);
    }
  }

  /// A host's other addresses use the same interfaces as the one that is known.
  void by_mac_addresses() {
    for (std::size_t file = 0; file < surveys_.size(); ++file) {
      std::set<std::uint64_t>& own = own_macs_[file];
      for (const Direction& direction : surveys_[file].directions) {
        if (direction.for_others || direction.src_mac == 0) continue;
        if (at(direction.src, file)) own.insert(direction.src_mac);
        if (at(direction.dst, file)) own.insert(direction.dst_mac);
      }
      for (const Direction& direction : surveys_[file].directions) {
        const bool leaves = own.contains(direction.src_mac);
        if (!direction.for_others && leaves != own.contains(direction.dst_mac))
          place(leaves ? direction.src : direction.dst, file);
      }
      for (const std::uint64_t mac : own) place({.low = mac, .family = Family::mac}, file, false);
    }
  }

  /// One-way traffic cannot say which end is which, unless one end is known already.
  void by_the_other_end() {
    std::vector<std::pair<const Comparison*, std::size_t>> deduced;
    for (const Comparison& comparison : comparisons_) {
      if (!undecided(comparison)) continue;
      const auto lower_is_at = [&](std::size_t file) {
        return at(comparison.hosts.lower, file) || at(comparison.hosts.higher, comparison.other_than(file));
      };
      if (lower_is_at(comparison.first) == lower_is_at(comparison.second)) continue;
      const std::size_t lower_end = lower_is_at(comparison.first) ? comparison.first : comparison.second;
      const bool to_lower = comparison.in_first->dst == comparison.hosts.lower;
      const std::size_t receiver = to_lower ? lower_end : comparison.other_than(lower_end);
      // A switch floods what is sent to a dead host, so it may reach someone else's capture.
      const std::uint64_t mac =
          (receiver == comparison.first ? comparison.in_first : comparison.in_second)->dst_mac;
      if (mac == 0 || own_macs_[receiver].empty() || own_macs_[receiver].contains(mac))
        deduced.emplace_back(&comparison, lower_end);
    }
    for (const auto& [comparison, lower_end] : deduced) orient(*comparison, lower_end);
  }

  /// Two files hold nothing but one host's packets to another. The one with more of them is the sender's, and
  /// if they hold the same, it makes no difference which is.
  void by_the_number_of_copies() {
    const auto families = placed_families();
    const auto holds_only = [&](std::size_t file, const Direction* shared) {
      const Family family = shared->src.family;
      return !families.contains({file, family}) &&
             std::ranges::all_of(surveys_[file].directions, [&](const Direction& other) {
               return &other == shared || other.for_others || other.src.family != family;
             });
    };
    for (const Comparison& comparison : comparisons_) {
      if (!undecided(comparison) || !holds_only(comparison.first, comparison.in_first) ||
          !holds_only(comparison.second, comparison.in_second)) {
        continue;
      }
      const auto [in_first, in_second] = comparison.copies_in_overlap;
      const bool first_sends =
          in_first != in_second ? in_first > in_second : comparison.fit->skew.offset > 0ns;
      const bool from_lower = comparison.in_first->src == comparison.hosts.lower;
      orient(comparison, first_sends == from_lower ? comparison.first : comparison.second, false);
    }
  }

  const std::vector<Comparison>& comparisons_;
  const std::vector<Survey>& surveys_;
  absl::flat_hash_map<HostInFile, bool> placed_;                     // whether it is shown
  std::vector<std::pair<const Comparison*, std::size_t>> oriented_;  // with the file at the lower host
  std::vector<std::set<std::uint64_t>> own_macs_;                    // by file
};

}  // namespace

std::vector<Placement> place_hosts(const std::vector<Comparison>& comparisons,
                                   const std::vector<Survey>& surveys) {
  return Placer(comparisons, surveys).run();
}

}  // namespace fabscope::capture
