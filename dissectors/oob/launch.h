#pragma once

#include "dissectors/oob/dials.h"
#include "dissectors/oob/handshakes.h"

namespace fabscope::oob {

/// A job until all its daemons have called back. Says which one has not, and why.
class Launch {
 public:
  explicit Launch(Job& job);

  /// Whether the listener is new.
  bool on_listener(const Endpoint& listener, std::uint32_t vpid);
  void on_connect_event(const StoredConnectEvent& kept);
  void on_ident(std::uint64_t link, SentIdent ident);
  void on_warm_up(std::uint32_t vpid, PacketRef packet);
  void on_callbacks(const Callbacks& callbacks, PacketRef packet);
  void on_node_list(const NodeList& list);
  /// A message was seen that is sent only after the last callback.
  void on_all_in();

  /// The job ends. Reports what held it up, if anything did, and then sets Job::cause_found.
  void conclude();
  /// mpirun ended the launch itself, `how`, for a reason that conclude() did not find.
  void report_given_up(std::string_view how, PacketRef packet);
  /// The input has ended.
  void finish();
  /// Ends all waits, and reports nothing more.
  void stop();

  const Dials& dials() const { return dials_; }
  Handshakes& handshakes() { return handshakes_; }
  bool under_way() const { return !stopped_; }

 private:
  void progress(PacketRef packet);
  void on_due(Time now);
  bool stalled() const;
  /// Reports the best explanation for the stall, and returns whether there is one.
  bool explain_stall(Severity severity);
  Party missing_party();
  std::string callbacks_text() const;

  Job& job_;
  Dials dials_;
  Handshakes handshakes_;
  Timer timer_;
  PacketRef last_progress_;
  WaitId wait_ = 0;
  std::uint32_t first_missing_ = 1;
  bool nodes_listed_ = false;
  bool stopped_ = false;
};

}  // namespace fabscope::oob
