#pragma once

#include "dissectors/oob/job.h"

namespace fabscope::oob {

/// A dialer's IDENT.
struct SentIdent {
  Peer dialer;
  Peer listener;
  Layout layout;
  std::string version;
  PacketRef packet;
};

/// A job's IDENTs that have no answer yet. A listener never answers another version than its own, so its
/// version must be learnt from another connection, which may be a later one.
class Handshakes {
 public:
  explicit Handshakes(Job& job) : job_(job), share_(job.state.daemons) {}

  void on_ident(std::uint64_t link, SentIdent ident);
  void on_answer(std::uint64_t link, Layout layout, std::string_view version);
  /// The listener closed the connection with no answer.
  void on_hang_up(std::uint64_t link);
  void forget(std::uint64_t link);

  /// Reports those that were hung up on by a listener whose version never showed.
  void report_hang_ups();
  /// The oldest that is still waiting.
  const SentIdent* unanswered() const { return waiting_.empty() ? nullptr : &waiting_.begin()->second; }

 private:
  bool report_if_different(const SentIdent& ident);
  void update_share() { share_.set(waiting_.size() + hung_up_.size()); }

  Job& job_;
  net::Share share_;
  Layout accepted_layout_ = Layout::c64;  // with Job::version
  std::map<std::uint64_t, SentIdent> waiting_;
  std::map<std::uint64_t, SentIdent> hung_up_;
};

}  // namespace fabscope::oob
