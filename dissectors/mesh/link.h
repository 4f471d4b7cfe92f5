#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/mesh/join_check.h"
#include "dissectors/mesh/liveness.h"
#include "dissectors/mesh/requests.h"
#include "dissectors/net/framed_connection.h"

namespace fabscope::mesh {

class Link;

/// What all links share.
struct TrackerState {
  Publisher& out;
  const Config& config;
  FleetTable& fleets;
  FlowTable<std::uint64_t, Link>& links;  ///< by Connection::id
  net::Budget frames;
};

/// One TCP connection between two members. It decodes and publishes their frames, finds out which fleet it is
/// part of, and passes each frame to that fleet and to its own checks.
class Link final : public net::FramedConnection {
 public:
  Link(TrackerState& tracker, Connection& connection);

  void finish() { liveness_.finish(); }
  /// Call before destroying it while the analysis goes on.
  void retire();
  void report(Report& report) const;
  EvictionRank eviction_rank() const;

 private:
  void on_bytes(Side side, const StreamBytes& bytes) override;
  void on_gap(Side side, const StreamGap& gap) override;
  void on_event(const StreamEvent& event) override;
  bool explains_silence() const override;
  Measure measure(Side side, Bytes head) override;
  Search search(Side side, Bytes bytes) override;
  void on_message(Side side, const net::Framed& frame) override { on_frame(side, frame, false); }
  void on_invalid(Side side, const net::Framed& head) override { on_frame(side, head, true); }

  void on_frame(Side side, const net::Framed& framed, bool refused);
  void check_sender(Side side, Decoded& frame) const;
  void on_defect(Side side, const Decoded& frame, PacketRef packet);
  void track(Side side, const Decoded& frame, const net::Framed& framed);
  void publish(Side side, const Decoded& frame, const net::Framed& framed, Layout layout);

  void on_join(Side side, const Join& join, PacketRef packet);
  void identify(Side side, const Decoded& frame, PacketRef packet);
  void place_in_fleet(PacketRef packet);
  void register_as_latest(PacketRef packet);

  void review();
  void on_close(const Close& close);
  void replace();
  void end();

  TrackerState& tracker_;
  LinkContext link_;
  JoinCheck joins_{link_, tracker_.fleets};
  Liveness liveness_{link_};
  PendingRequests requests_{link_, liveness_};
  std::array<std::uint32_t, 2> versions_{kVersion, kVersion};
  Readings readings_;
  std::string_view ending_;  // "closed" or "replaced"
};

}  // namespace fabscope::mesh
