#include "cluster.h"

#include <algorithm>

#include "dissectors/core/report/hosts/join.h"

namespace fabscope::hosts::test {

std::string address_of(unsigned host) { return fmt::format("10.100.{}.{}", host / 250, host % 250 + 1); }

Node::Node(unsigned host, unsigned ranks, unsigned job_size, const std::vector<unsigned>& peers, bool udp)
    : name(fmt::format("node{}", host)), address(address_of(host)) {
  snapshot.time = inspection.time = kNow;
  snapshot.length = 3.3;
  inspection.echoed = true;
  for (const unsigned peer : peers) {
    if (inspection.echoes.size() < 64)
      inspection.echoes.push_back({address_of(peer), 1500, 1, 1, 1, 1, false});
  }
  for (unsigned index = 0; index < ranks; ++index) {
    Process& process = snapshot.processes.emplace_back();
    process.pid = 4000 + index;
    process.program = "solver";
    process.identity = RankIdentity{"job", "", host * ranks + index, job_size};
    for (const unsigned peer : udp ? std::vector{host} : peers) {
      Socket& socket = snapshot.sockets.emplace_back();
      socket.inode = snapshot.sockets.size();
      socket.kind = udp ? SocketKind::udp : SocketKind::established;
      socket.local = address;
      socket.remote = udp ? "" : address_of(peer);
      socket.last.segments = 1000;
      socket.last.since_sent = socket.last.since_received = socket.last.since_ack = 125;
      socket.first = socket.last;
      process.sockets.push_back(socket.inode);
    }
  }
  put(Place::library, "MPI_Allreduce");
}

Socket& Node::socket_to(unsigned peer) {
  return *std::ranges::find(snapshot.sockets, address_of(peer), &Socket::remote);
}

Echo& Node::echo_to(unsigned peer) {
  return *std::ranges::find(inspection.echoes, address_of(peer), &Echo::address);
}

void Node::put(Place place, const std::string& call, ProcessState state) {
  for (Process& process : snapshot.processes) {
    process.states.assign(7, state);
    process.stacks.assign(7, {place, call, "exchange_halos (solver.c:120)", false, false});
    process.cpu = state == ProcessState::running ? 3 : 0;
    process.last_ran = kNow - 125;
  }
}

void Node::exchange_data() {
  snapshot.udp_intervals = 7;
  for (Socket& socket : snapshot.sockets) {
    socket.last.bytes_acked += 100'000;
    socket.last.segments += 500;
  }
}

void Node::stall_towards(unsigned peer) {
  Socket& socket = socket_to(peer);
  socket.first.unsent = socket.last.unsent = 26;
  socket.first.resent = socket.last.resent = socket.last.timeouts = 9;
  socket.last.since_sent = 11;
}

void Node::lose_towards(unsigned peer, unsigned before, unsigned lately) {
  socket_to(peer).first.resent = before;
  socket_to(peer).last.resent = before + lately;
}

HostReport Node::report() const {
  HostReport report{name, {address}, inspection, {}};
  report.inspection->jobs = join(snapshot, report.addresses);
  return report;
}

Cluster::Cluster(unsigned size, bool udp) {
  for (unsigned host = 0; host < size; ++host) {
    std::vector<unsigned> peers;
    for (unsigned peer = 0; peer < size; ++peer) {
      if (peer != host) peers.push_back(peer);
    }
    emplace_back(host, 1, size, peers, udp);
  }
}

Collection Cluster::collect() const {
  Collection collection;
  for (const Node& node : *this) {
    if (node.reports) collection.reports.push_back(node.report());
  }
  return collection;
}

}  // namespace fabscope::hosts::test
