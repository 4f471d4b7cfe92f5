#pragma once

#include "dissectors/oob/job.h"

namespace fabscope::oob {

/// A dialer's IDENT.
struct Greeting {
  Peer dialer;
  Peer listener;
  Layout layout;
  std::string version;
  PacketRef packet;
};

/// A job's IDENTs that have no answer yet. A listener says nothing to another version than its own, so its
/// version has to come from another connection, which may be a later one.
class Handshakes {
 public:
  explicit Handshakes(Job& job) : job_(job), share_(job.commons.daemons) {}

  void on_greeting(std::uint64_t link, Greeting greeting);
  void on_answer(std::uint64_t link, Layout layout, std::string_view version);
  /// The listener closed the connection with no answer.
  void on_hang_up(std::uint64_t link);
  void forget(std::uint64_t link);

  /// Reports those that were hung up on by a listener whose version never showed.
  void report_hang_ups();
  /// The oldest that is still waiting.
  const Greeting* unanswered() const { return waiting_.empty() ? nullptr : &waiting_.begin()->second; }

 private:
  bool report_if_different(const Greeting& greeting);
  void update_share() { share_.set(waiting_.size() + hung_up_.size()); }

  Job& job_;
  net::Share share_;
  Layout accepted_layout_ = Layout::c64;  // with Job::version
  std::map<std::uint64_t, Greeting> waiting_;
  std::map<std::uint64_t, Greeting> hung_up_;
};

}  // namespace fabscope::oob
