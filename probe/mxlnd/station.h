#pragma once

#include "probe/base/drop_gaps.h"
#include "probe/mxlnd/node.h"
#include "probe/mxlnd/raw_link.h"

namespace fabscope::probe {

/// Where one end is on the segment.
struct MxPlace {
  Endpoint address;
  std::uint32_t host;  ///< of its NID
  std::size_t mtu;

  void write(Note& note) const;
  static MxPlace read(const Note& note);
};

/// A Node on a real interface. All of it may fail().
class Station {
 public:
  /// Claims an endpoint. `local` is this end's address on the control connection.
  Station(const Plan& plan, const Address& local, Node::Service& service);

  const MxPlace& place() const { return place_; }
  const Interface& interface() const { return interface_; }
  void meet(const MxPlace& partner, std::uint32_t version);
  /// Comes back with a new session and incarnation, as a reloaded driver does.
  void restart();
  /// From now on discards some of the data frames that arrive.
  void start_dropping() { until_drop_ = gaps_.next(); }
  /// Handles one frame, or the timers that come due before `until`.
  void step(Instant until);

  /// With its time set, so ready to send.
  Node& node();
  std::string obstacle() const { return node_->obstacle(); }
  Tally tally() const;

 private:
  const Plan& plan_;
  Node::Service& service_;
  Interface interface_;
  Socket claim_;
  MxPlace place_;
  NodeConfig config_{};
  std::optional<RawLink> link_;
  std::optional<Node> node_;
  Tally before_restart_;
  DropGaps gaps_;
  std::uint64_t until_drop_ = UINT64_MAX;
};

}  // namespace fabscope::probe
