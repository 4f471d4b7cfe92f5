#pragma once

#include "dissectors/mesh/members.h"

namespace fabscope::mesh {

/// Who hears whom: up masks, beat intervals, and how links between two members come and go.
class Reachability {
 public:
  explicit Reachability(Members& members) : members_(members) {}

  /// The dialer has accepted a new link.
  void on_linked(std::uint32_t dialer, std::uint32_t listener, PacketRef packet);
  /// The dialer has closed one right after a sound JOIN.
  void on_rejected(std::uint32_t dialer, std::uint32_t listener, PacketRef packet);
  void review(Mask present);

 private:
  struct Run {
    std::uint64_t count = 0;
    PacketRef first;
    Time last;
  };
  struct Pair {
    Run links;
    Run rejected;
  };

  void review_partial(std::uint32_t a, std::uint32_t b, Mask present);
  void review_asymmetric(std::uint32_t lister, std::uint32_t listed);
  void review_intervals(Mask present);
  void review_flapping(std::uint32_t dialer, std::uint32_t listener);

  Members& members_;
  std::array<std::array<Pair, kMostSystems>, kMostSystems> pairs_;  // by dialer, then listener
};

}  // namespace fabscope::mesh
