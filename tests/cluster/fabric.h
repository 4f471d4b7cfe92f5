#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/core/model/summary.h"
#include "dissectors/rxd/wire.h"

namespace fabscope::test {

/// Deleted with all that is in it.
struct ScratchFolder {
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::filesystem::path path;
};

/// Made-up hosts, numbered from 1, that speak RXD. Each captures its own traffic by its own clock.
class Fabric {
 public:
  static constexpr Time kStart{1'700'000'000s};
  enum class Seen { at_both, at_sender, at_receiver };

  struct Record {
    Time time;
    Buffer bytes;
  };
  struct Host {
    Duration ahead = {};
    double drift = 0;
    std::vector<Record> records = {};
  };

  void send(int from, int to, rxd::Type type, std::uint64_t seq, Seen seen = Seen::at_both);
  void connect(int from, int to);
  /// Messages, each acknowledged and followed by a pause.
  void talk(int from, int to, int messages, Duration pause = 1ms);
  /// The next message, whose first copy the receiver does not take; later ones draw duplicate ACKs until a
  /// resend.
  void lose_one(int from, int to, Seen seen);
  /// The next message, sent again and again with no answer.
  void stall(int from, int to, Seen seen);
  /// As a capture that begins late sees it: one copy of the next message every 4 s, by a timer that is not
  /// exact.
  void hang(int from, int to, const std::vector<Seen>& copies);
  /// A packet of no known protocol, to a host that captures nothing.
  void chat(int from, int server);
  /// Asks a neighbour whether it is still there, and is answered.
  void probe_by_arp(int from, int to);
  std::uint64_t take_seq(int from, int to) { return next_seq_[{from, to}]++; }

  /// What `fabdump --align` concludes from these hosts' captures.
  Summary align(const std::vector<int>& order) const { return analyze(order, true); }
  Summary analyze(const std::vector<int>& order, bool align = false) const;

  std::map<int, Host> hosts;
  Time now = kStart;
  Duration delay = 20us;
  bool own_macs = false;  ///< or else every frame has the same two
  bool ipv6 = false;      ///< which has no id to tell a resend from its original

 private:
  void carry(int from, int to, Buffer frame, Seen seen);
  Endpoint end_of(int host) const;

  std::map<std::pair<int, int>, std::uint64_t> next_seq_;
  std::uint16_t ip_id_ = 0;
};

/// Runs the analysis of these files to its end.
Summary analyze_files(const std::vector<std::string>& files, bool align = false);
std::vector<std::string> alarms_of(const Summary& summary);
double offset_of(const Summary& summary, std::size_t file);
/// "src>dst lost/not taken/uncertain" for each path with something missing.
std::vector<std::string> losses(const Summary& summary);

}  // namespace fabscope::test
