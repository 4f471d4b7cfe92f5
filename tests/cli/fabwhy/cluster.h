// Made-up snapshots of a job's hosts, which go through the real join().
#pragma once

#include <string>
#include <vector>

#include "dissectors/core/report/hosts/conclude.h"
#include "dissectors/core/report/hosts/host_snapshot.h"

namespace fabscope::hosts::test {

constexpr Seconds kNow = 1'800'000'000;

std::string address_of(unsigned host);

/// At first every rank waits in MPI_Allreduce, nothing has moved for two minutes and every echo is answered.
struct Node {
  /// Its ranks each have a connection to each of `peers`, or else one UDP socket.
  Node(unsigned host, unsigned ranks, unsigned job_size, const std::vector<unsigned>& peers, bool udp);

  /// The first rank's.
  Socket& socket_to(unsigned peer);
  Echo& echo_to(unsigned peer);
  void put(Place place, const std::string& call, ProcessState state = ProcessState::running);
  void exchange_data();
  void stall_towards(unsigned peer);
  void lose_towards(unsigned peer, unsigned before, unsigned lately);
  void silence(unsigned peer) { echo_to(peer) = {address_of(peer), 1500, 7, 0, 7, 0, false}; }
  void narrow(unsigned peer) { echo_to(peer) = {address_of(peer), 1500, 3, 3, 7, 0, false}; }

  HostReport report() const;

  std::string name;
  std::string address;
  HostSnapshot snapshot;
  Inspection inspection;
  bool reports = true;
};

/// Rank N is on nodeN, and all are connected.
struct Cluster : std::vector<Node> {
  explicit Cluster(unsigned size, bool udp = false);

  template <typename Change>
  void all_but(unsigned host, Change change) {
    for (unsigned other = 0; other < size(); ++other) {
      if (other != host) change(at(other), other);
    }
  }
  Collection collect() const;
  Diagnosis diagnose() const { return conclude(collect()); }
};

}  // namespace fabscope::hosts::test
