#pragma once

#include "dissectors/net/parse.h"
#include "dissectors/net/tcp/sequence_space.h"
#include "dissectors/net/tcp/tracker_state.h"

namespace fabscope::net {

/// Counts the segments that one direction lost: its resends, less those that the receiver says it did not
/// need (D-SACK, RFC 2883). A busy receiver draws many needless resends on a path that loses nothing.
class LossWatch {
 public:
  LossWatch(TrackerState& state, const TcpState& tcp, Side side) : state_(state), tcp_(tcp), side_(side) {}

  /// `ip_id` is 0 if there is none.
  void on_resend(const Piece& piece, std::uint16_t ip_id);
  void on_ack(const Parsed& segment);
  /// Raises the finding if the counts so far call for it.
  void judge();

 private:
  /// The counts begin anew now and then, so that a long watch notices when a link goes bad.
  struct Period {
    PacketRef first;
    std::uint32_t segments_before = 0;
    std::uint32_t resends = 0;
    std::uint32_t covered = 0;  ///< resends whose ACK the capture already held
    std::uint32_t dsacks = 0;
    std::uint32_t episodes = 0;  ///< what was in flight at a loss belongs to it
    bool raised = false;
  };

  TrackerState& state_;
  const TcpState& tcp_;
  Side side_;
  Period period_;
  std::int64_t episode_end_ = INT64_MIN;
  std::int64_t last_offset_ = INT64_MIN;
  bool blind_ = false;  // the capture cuts the options that hold D-SACKs
};

}  // namespace fabscope::net
