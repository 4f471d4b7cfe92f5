#pragma once

#include "dissectors/oob/job.h"

namespace fabscope::oob {

/// The dials of a starting job that fail. A SYN carries no name, so it is the job's by where it goes: to a
/// known listener, to a listener's port at another address, or to a daemon that still waits for its children.
class Dials {
 public:
  explicit Dials(Job& job) : job_(job), share_(job.state.daemons) {}

  void on_listener(const Endpoint& listener, std::uint32_t vpid);
  void on_connect_event(const StoredConnectEvent& kept);
  bool follows(const ConnectEvent& event) const {
    return !attempts_.empty() && attempts_.contains({event.dialer.host_text(), event.listener});
  }
  /// The daemon has connected, so an attempt that failed from this address of its node only delayed it.
  void on_arrival(std::string_view address, std::uint32_t vpid);

  /// A refusal may be followed by success at the next address, so it is a fault only once nothing else
  /// happens.
  void report_refusals();
  /// Whether a failed attempt explains why a daemon is missing.
  bool explain_stall() const { return reported_ > 0; }
  /// Reports the overdue attempts now, when no further SYN will come to prompt it.
  void report_unanswered();
  void drop_all();

 private:
  struct Attempt {
    Endpoint dialer;
    Endpoint listener;
    std::uint32_t target;  ///< the vpid that it is meant for
    ConnectRun run = {};
    std::string refusal = {};  ///< empty while it is unanswered
    bool reported = false;
    WaitId wait = 0;
  };
  using Key =
      std::pair<std::string, Endpoint>;  // the dialer's address as a contact URI writes it, and the listener
  using Attempts = std::map<Key, Attempt>;

  std::optional<std::uint32_t> target_of(const Endpoint& listener) const;
  bool is_other_address(const Attempt& attempt) const;
  Party dialer_party(const Attempt& attempt) const;
  std::string firewall_advice(const Attempt& attempt) const;
  void report_if_overdue(Attempt& attempt);
  void report_fallback(Attempt& attempt, std::uint32_t vpid, const Endpoint& reached);
  void mark_reported(Attempt& attempt);
  Attempts::iterator drop(Attempts::iterator attempt);

  Job& job_;
  net::Share share_;
  absl::flat_hash_map<std::uint32_t, std::uint32_t> port_owners_;
  Attempts attempts_;
  std::map<Key, Attempt*> unreported_refusals_;
  std::size_t reported_ = 0;
};

}  // namespace fabscope::oob
