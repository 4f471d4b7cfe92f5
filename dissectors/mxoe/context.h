#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "dissectors/mxoe/assembly.h"
#include "dissectors/mxoe/channel.h"
#include "dissectors/mxoe/findings.h"
#include "dissectors/mxoe/host_table.h"

namespace fabscope::mxoe {

class Conversation;
struct HeldMessage;

/// Open-MX resends after 0.5 s and asks for a block again after 1 s. Packets closer than this are one round
/// of resends, crossed on the wire, or were reordered by the capture.
constexpr Duration kReorderWindow = 100ms;
/// A sender that has not resent for this long has got its answer or given up.
constexpr Duration kResendIdleTimeout = 2500ms;
/// Ethernet's usual longest payload, which any path carries.
constexpr std::size_t kEthernetMtu = 1500;

/// A PULL_REPLY names no endpoint, only: the owner's MAC, the puller's MAC, the handle and the magic.
using PullKey = std::tuple<std::uint64_t, std::uint64_t, std::uint32_t, std::uint32_t>;

/// What all conversations of a tracker share.
struct TrackerState {
  TrackerState(Publisher& publisher, const Settings& settings);
  ~TrackerState();

  Publisher& out;
  std::uint32_t stuck_resends;
  Duration late_receive;
  ChannelSubscriber* subscriber = nullptr;
  HostTable hosts;
  Assembly::Store store;

  /// The conversation of each open pull, and the side that owns its data.
  absl::flat_hash_map<PullKey, std::pair<Conversation*, Side>> pulls;
  std::size_t open_rendezvous = 0;
  std::size_t held_messages = 0;
  std::vector<std::unique_ptr<HeldMessage>> spare_messages;
  std::vector<Extent> extents;  ///< of the single-frame message being delivered
  Readings readings;            ///< of the frame being tracked
};

/// What the classes that track one direction share.
struct DirectionContext {
  TrackerState& state;
  Conversation& conversation;
  const std::unique_ptr<MxChannelReader>& reader;
  Flow& flow;
  Side side;
  Endpoint src;
  Endpoint dst;
  std::size_t largest_delivered = 0;  ///< the longest frame payload known to have arrived
  bool medium_delivered = false;

  /// Describes both hosts' builds if they are known to differ; otherwise empty.
  std::string build_conflict() const;
};

}  // namespace fabscope::mxoe
