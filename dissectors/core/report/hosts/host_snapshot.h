// A host's sockets and processes as they were sampled, before join() folds them into a report.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dissectors/core/report/hosts/host_report.h"

namespace fabscope::hosts {

/// One reading of a socket. UDP has only `unread` and `dropped`.
struct SocketSample {
  std::uint64_t unread = 0;
  std::uint64_t unsent = 0;  ///< or unacknowledged
  std::uint64_t bytes_acked = 0;
  std::uint64_t bytes_received = 0;
  std::uint32_t segments = 0;  ///< with data, resends included
  std::uint32_t resent = 0;
  std::uint32_t resent_needlessly = 0;  ///< as the receiver reported
  std::uint32_t unacked = 0;
  std::uint32_t sacked = 0;
  std::uint32_t timeouts = 0;  ///< resends or window probes in a row that drew nothing
  std::uint32_t dropped = 0;
  bool zero_window = false;
  Seconds since_sent = 0;
  Seconds since_received = 0;
  Seconds since_ack = 0;
};

enum class SocketKind : std::uint8_t { established, connecting, closing, udp };

/// A socket that was there at both samples.
struct Socket {
  std::uint64_t inode = 0;
  std::uint32_t uid = 0;
  SocketKind kind = SocketKind::established;
  std::string local;
  std::string remote;  ///< empty if it is not connected
  std::uint16_t local_port = 0;
  std::uint16_t remote_port = 0;
  SocketSample first;
  SocketSample last;
};

struct StackSample {
  Place place = Place::unknown;
  std::string call;
  std::string caller;
  bool polls = false;    ///< the call returns at once, so a loop around it is one wait
  bool changed = false;  ///< the program's own frames and registers differ from the sample before
};

/// What a launcher told a process.
struct RankIdentity {
  std::string job;
  std::string slurm_job;
  std::uint32_t rank = 0;
  std::uint32_t size = 0;
};

struct Process {
  std::uint32_t pid = 0;
  std::string program;
  std::optional<RankIdentity> identity;
  std::vector<std::uint64_t> sockets;  ///< inodes
  bool rdma = false;
  std::vector<ProcessState> states;
  std::vector<StackSample> stacks;
  Seconds cpu = 0;  ///< used between the first sample and the last
  std::optional<Seconds> last_ran;
};

struct HostSnapshot {
  Seconds time = 0;    ///< of the last sample
  Seconds length = 0;  ///< from the first
  std::vector<Socket> sockets;
  std::vector<Process> processes;
  /// In how many of the intervals between stack samples any process read a UDP datagram.
  std::uint32_t udp_intervals = 0;
  /// The ports that a capture saw receive steadily, if it saw any.
  std::set<std::uint16_t> udp_ports_receiving;
};

}  // namespace fabscope::hosts
