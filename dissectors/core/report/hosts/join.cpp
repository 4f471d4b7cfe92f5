#include "dissectors/core/report/hosts/join.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

namespace fabscope::hosts {
namespace {

// A stalled RXD sender resends every four seconds, so only datagrams at several moments are progress.
constexpr std::uint32_t kMinUdpIntervals = 3;
constexpr std::uint32_t kMinTimeouts = 2;
constexpr std::size_t kMaxStalls = 200;

ProcessState state_of(const Process& process, Seconds length) {
  const std::vector<ProcessState>& states = process.states;
  const auto count = [&](ProcessState state) {
    return static_cast<std::size_t>(std::ranges::count(states, state));
  };
  if (states.size() >= 2 && states.back() == ProcessState::stopped && states.end()[-2] == states.back()) {
    return ProcessState::stopped;
  }
  // strace and profilers stop their target all the time, but let it run in between.
  if (count(ProcessState::traced) == states.size() && process.cpu == 0) return ProcessState::traced;
  if (count(ProcessState::uninterruptible) == states.size()) return ProcessState::uninterruptible;
  const bool busy = 2 * count(ProcessState::running) > states.size() || process.cpu > length / 10;
  return busy ? ProcessState::running : ProcessState::sleeping;
}

void add_stacks(const std::vector<StackSample>& stacks, Rank& rank) {
  std::vector<const StackSample*> inside;
  std::vector<const StackSample*> outside;
  for (const StackSample& stack : stacks) {
    if (stack.place != Place::unknown) (stack.place == Place::library ? inside : outside).push_back(&stack);
  }
  if (inside.size() + outside.size() < 2) return;  // one sample cannot tell waiting from passing through

  const bool polls = std::ranges::all_of(inside, &StackSample::polls);
  if (polls) {
    rank.place = inside.size() >= 2 * outside.size() ? Place::library : Place::outside;
  } else {
    rank.place = outside.empty() ? Place::library : Place::both;
    rank.advanced = !outside.empty() || std::ranges::any_of(inside, &StackSample::changed);
  }
  const StackSample& shown = *(rank.place == Place::outside ? outside : inside).back();
  rank.call = shown.call;
  rank.caller = shown.caller;
}

std::uint32_t needed_resends(const SocketSample& sample) {
  return sample.resent - std::min(sample.resent, sample.resent_needlessly);
}

std::optional<Stall> stall_of(const Socket& socket, const HostSnapshot& snapshot) {
  const SocketSample& last = socket.last;
  if (socket.first.unsent == 0 || last.unsent == 0 || last.bytes_acked != socket.first.bytes_acked) return {};
  Stall stall;
  stall.address = socket.remote;
  stall.bytes = last.unsent;
  stall.resends = last.timeouts;
  stall.later_bytes_arrived = last.sacked > 0;
  // A full receiver may make its peer resend too, but it answers each time.
  if (last.zero_window && (last.timeouts < kMinTimeouts || last.since_ack <= last.since_sent)) {
    stall.kind = StallKind::zero_window;
  } else if (last.timeouts < kMinTimeouts) {
    return {};
  } else if (socket.kind == SocketKind::connecting) {
    stall.kind = StallKind::connecting;
  }
  // Each resend resets the time of sending, and each window probe that of the acknowledgement.
  const Seconds age = stall.kind == StallKind::zero_window  ? last.since_sent
                      : stall.kind == StallKind::connecting ? 0
                                                            : last.since_ack;
  stall.since = snapshot.time - std::max(age, snapshot.length);
  return stall;
}

class Joiner {
 public:
  Joiner(const HostSnapshot& snapshot, const std::vector<std::string>& addresses)
      : snapshot_(snapshot), addresses_(addresses) {
    for (const Socket& socket : snapshot.sockets) {
      sockets_.emplace(socket.inode, &socket);
      if (socket.kind == SocketKind::established) ++host_sockets_[socket.remote];
    }
    for (const Process& process : snapshot.processes) {
      if (!process.identity) continue;
      for (const Socket* socket : sockets_of(process)) {
        if (socket->kind == SocketKind::udp) {
          udp_jobs_.insert(process.identity->job);
        } else if (is_local(socket->remote, addresses_)) {
          rank_ends_.emplace(socket->local_port, socket->remote_port);
        }
      }
    }
  }

  std::vector<Job> jobs() {
    for (const Process& process : snapshot_.processes) {
      if (process.identity) add_process(process, drafts_[process.identity->job]);
    }
    if (drafts_.empty()) add_troubled_sockets();
    std::vector<Job> jobs;
    for (auto& [id, draft] : drafts_) {
      draft.job.id = id;
      jobs.push_back(finish(std::move(draft)));
    }
    return jobs;
  }

 private:
  struct Draft {
    Job job;
    std::map<std::string, Peer> peers;
    std::map<std::string, Stall> stalls;
    std::map<std::string, std::size_t> local_addresses;
  };

  std::vector<const Socket*> sockets_of(const Process& process) const {
    std::vector<const Socket*> held;
    for (const std::uint64_t inode : process.sockets) {
      if (const auto found = sockets_.find(inode); found != sockets_.end()) held.push_back(found->second);
    }
    return held;
  }

  void add_troubled_sockets() {
    Draft draft;
    for (const Process& process : snapshot_.processes) add_process(process, draft);
    std::erase_if(draft.job.ranks, [](const Rank& rank) {
      return rank.unread == 0 || (rank.state != ProcessState::stopped && rank.state != ProcessState::traced);
    });
    draft.peers.clear();
    for (const Socket& socket : snapshot_.sockets) {
      if (socket.kind == SocketKind::established && !is_local(socket.remote, addresses_)) {
        add_stall(socket, {}, draft);
      }
    }
    if (!draft.job.ranks.empty() || !draft.stalls.empty()) drafts_[""] = std::move(draft);
  }

  void add_process(const Process& process, Draft& draft) const {
    Rank rank;
    if (process.identity) {
      rank.number = process.identity->rank;
      draft.job.size = std::max(draft.job.size, process.identity->size);
      draft.job.slurm_job = process.identity->slurm_job;
    }
    rank.pid = process.pid;
    rank.program = process.program;
    rank.state = state_of(process, snapshot_.length);
    // One that naps in a loop has always just run.
    const bool stopped = rank.state == ProcessState::stopped || rank.state == ProcessState::traced;
    const bool long_asleep = process.cpu == 0 && process.last_ran < snapshot_.time - snapshot_.length - 1;
    if (stopped || long_asleep) rank.last_ran = process.last_ran;
    add_stacks(process.stacks, rank);
    for (const Socket* socket : sockets_of(process)) {
      socket->kind == SocketKind::udp ? add_udp(*socket, rank, draft) : add_tcp(*socket, rank, draft);
    }
    if (process.rdma) rank.networked = false;
    draft.job.rdma |= process.rdma;
    draft.job.ranks.push_back(std::move(rank));
  }

  /// A UDP socket counts nothing, so the host's count stands in for it.
  void add_udp(const Socket& socket, Rank& rank, Draft& draft) const {
    if (!socket.remote.empty()) return;  // a resolver or a logger: transports do not connect their sockets
    draft.job.udp = true;
    draft.job.overflowed += socket.last.dropped - socket.first.dropped;
    ++draft.local_addresses[socket.local];
    const bool unread = socket.first.unread > 0 && socket.last.unread >= socket.first.unread;
    if (unread) rank.unread += socket.last.unread;

    const std::set<std::uint16_t>& receiving = snapshot_.udp_ports_receiving;
    const bool host_receives = snapshot_.udp_intervals >= kMinUdpIntervals;
    if (host_receives && receiving.empty() && udp_jobs_.size() > 1) return;  // it may be the other job's
    rank.networked = true;
    if (unread && rank.place != Place::library) return;
    rank.advanced |= host_receives && (receiving.empty() || receiving.contains(socket.local_port));
  }

  void add_tcp(const Socket& socket, Rank& rank, Draft& draft) const {
    const bool local = is_local(socket.remote, addresses_);
    // Its connection to the launcher's daemon says nothing about the job.
    if (local && rank.number && !rank_ends_.contains({socket.remote_port, socket.local_port})) return;
    const SocketSample& first = socket.first;
    const SocketSample& last = socket.last;
    const bool received = last.bytes_received != first.bytes_received;
    const bool read = last.bytes_received - last.unread != first.bytes_received - first.unread;
    rank.networked = true;
    // A thread may read for a rank that is elsewhere.
    rank.advanced |=
        last.bytes_acked != first.bytes_acked || (received && read && rank.place != Place::outside);
    if (first.unread > 0 && !read) rank.unread += last.unread;
    ++draft.local_addresses[socket.local];

    const bool stalled = !local && add_stall(socket, rank.number, draft);
    if (socket.kind != SocketKind::connecting) {
      const Seconds sent = last.timeouts > 0 ? std::max(last.since_ack, last.since_sent) : last.since_sent;
      rank.last_data =
          std::max(rank.last_data.value_or(0), snapshot_.time - std::min(sent, last.since_received));
    }
    if (local) return;
    Peer& peer = draft.peers[socket.remote];
    if (socket.kind == SocketKind::established) ++peer.sockets;
    if (stalled) return;
    peer.sent += last.segments;
    peer.lost += needed_resends(last);
    peer.sent_now += last.segments - first.segments;
    peer.lost_now += needed_resends(last) - std::min(needed_resends(last), needed_resends(first));
  }

  bool add_stall(const Socket& socket, std::optional<std::uint32_t> rank, Draft& draft) const {
    std::optional<Stall> stall = stall_of(socket, snapshot_);
    if (!stall) return false;
    stall->rank = rank;
    Stall& kept = draft.stalls.try_emplace(socket.remote, *stall).first->second;
    if (urgency(*stall) < urgency(kept)) kept = *stall;
    return true;
  }

  static std::pair<bool, Seconds> urgency(const Stall& stall) {
    return {stall.kind == StallKind::zero_window, stall.since};
  }

  Job finish(Draft draft) {
    Job& job = draft.job;
    std::ranges::sort(job.ranks, {}, &Rank::number);
    for (auto& [address, peer] : draft.peers) {
      peer.address = address;
      peer.host_sockets = host_sockets_[address];
      job.peers.push_back(std::move(peer));
    }
    for (auto& entry : draft.stalls) job.stalls.push_back(std::move(entry.second));
    std::ranges::stable_sort(job.stalls, {}, urgency);
    job.stalls.resize(std::min(job.stalls.size(), kMaxStalls));
    std::size_t most = 0;
    for (const std::string& address : addresses_) {
      const std::size_t uses = draft.local_addresses[address];
      if (uses > most) job.address = address;
      most = std::max(most, uses);
    }
    return std::move(job);
  }

  const HostSnapshot& snapshot_;
  const std::vector<std::string>& addresses_;
  std::unordered_map<std::uint64_t, const Socket*> sockets_;
  std::unordered_map<std::string, std::uint32_t> host_sockets_;
  std::set<std::pair<std::uint16_t, std::uint16_t>> rank_ends_;  // the ports of ranks' local connections
  std::set<std::string> udp_jobs_;
  std::map<std::string, Draft> drafts_;
};

}  // namespace

bool is_local(std::string_view address, const std::vector<std::string>& addresses) {
  return address.starts_with("127.") || address == "::1" ||
         std::ranges::find(addresses, address) != addresses.end();
}

std::vector<Job> join(const HostSnapshot& snapshot, const std::vector<std::string>& addresses) {
  return Joiner(snapshot, addresses).jobs();
}

}  // namespace fabscope::hosts
