#include "capture/host/inspect.h"

#include <algorithm>
#include <future>
#include <map>
#include <set>
#include <thread>
#include <unordered_map>
#include <utility>

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/host/echoes.h"
#include "capture/host/netlink.h"
#include "capture/host/proc.h"
#include "capture/host/ranks.h"
#include "capture/host/rdma.h"
#include "capture/host/short_capture.h"
#include "capture/host/stack_sampler.h"
#include "capture/host_identity.h"
#include "capture/live.h"
#include "capture/privileges.h"
#include "dissectors/core/base/text.h"
#include "dissectors/core/report/hosts/join.h"
#include "dissectors/core/report/hosts/watch_report.h"

namespace fabscope::capture {
namespace {

constexpr int kSamples = 7;
constexpr auto kSampleInterval = 470ms;  // no multiple of the round times that loops sleep for
constexpr std::size_t kMaxCapturedFindings = 16;

/// The interfaces that have one of `addresses`.
std::set<unsigned> interfaces_with(const std::set<std::string>& addresses) {
  std::set<unsigned> found;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (addresses.contains(address_text(entry->ifa_addr))) found.insert(if_nametoindex(entry->ifa_name));
  }
  freeifaddrs(first);
  return found;
}

/// elfutils keeps each library of each rank open.
void allow_many_files() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

class Inspector {
 public:
  explicit Inspector(const InspectOptions& options) : options_(options) {}

  Result<hosts::HostReport> inspect() {
    allow_many_files();
    auto before = list_sockets();
    if (!before) return tl::make_unexpected(before.error());
    const Clock::time_point start = Clock::now();
    const std::vector<hosts::RdmaPort> ports = read_rdma_ports();
    FoundProcesses found = find_ranks(*before, options_.only);
    snapshot_.processes = std::move(found.processes);
    if (found.blocked > 0)
      note("processes", "the rank of a process in uninterruptible sleep could not be read");
    note_other_users(*before);

    std::unique_ptr<ShortCapture> capture = start_capture();
    auto echoes = std::async(std::launch::async, send_echoes, echo_targets(*before), ports_of(*before));
    sample_processes();
    auto after = list_sockets();
    if (!after) return tl::make_unexpected(after.error());
    snapshot_.time = inspection_.time = to_seconds(wall_clock());
    snapshot_.length = to_seconds(Clock::now() - start);
    pair_sockets(*before, std::move(*after));
    inspection_.rdma_ports = rdma_changes(ports, read_rdma_ports());
    inspection_.tcp_timeouts = net_counter("netstat", "TcpExt:", "TCPAbortOnTimeout");
    add_echoes(echoes.get());

    if (capture) capture->stop();
    // Changing user waits for every thread, and packets are not decoded as root.
    if (capture && found.blocked == 0 && !stacks_.hung()) {
      if (auto dropped = drop_privileges({}, true); !dropped) return tl::make_unexpected(dropped.error());
      add_capture(*capture);
    } else if (capture) {
      note("capture", "the capture was not decoded, since reading a process blocked");
    }
    inspection_.jobs = hosts::join(snapshot_, report_.addresses);
    note_limits_of_jobs();
    report_.inspection = std::move(inspection_);
    return std::move(report_);
  }

 private:
  void note(std::string reason, std::string detail) {
    inspection_.unseen.push_back({std::move(reason), std::move(detail)});
  }

  bool has_ranks() const { return !snapshot_.processes.empty() && snapshot_.processes.front().identity; }

  void note_other_users(const std::vector<hosts::Socket>& sockets) {
    const auto foreign = [](const hosts::Socket& socket) { return socket.uid != geteuid(); };
    // Root that has given up its capabilities cannot read init's memory map either.
    const bool restricted = geteuid() != 0 || read_proc(1, "maps").empty();
    if (restricted && (!has_ranks() || std::ranges::any_of(sockets, foreign))) {
      note("processes", "other users' processes cannot be inspected without root's rights");
    }
  }

  std::unique_ptr<ShortCapture> start_capture() {
    if (!has_ranks()) return nullptr;
    auto capture = ShortCapture::start();
    if (capture) return std::move(*capture);
    note("capture", geteuid() == 0
                        ? capture.error()
                        : "nothing was captured, which takes root; loss under a UDP job would not show");
    return nullptr;
  }

  std::vector<const hosts::Socket*> of_ranks(const std::vector<hosts::Socket>& sockets) const {
    std::set<std::uint64_t> inodes;
    for (const hosts::Process& process : snapshot_.processes) {
      if (process.identity) inodes.insert(process.sockets.begin(), process.sockets.end());
    }
    std::vector<const hosts::Socket*> held;
    for (const hosts::Socket& socket : sockets) {
      if (inodes.contains(socket.inode)) held.push_back(&socket);
    }
    return held;
  }

  std::set<std::uint16_t> ports_of(const std::vector<hosts::Socket>& sockets) const {
    std::set<std::uint16_t> ports;
    for (const hosts::Socket* socket : of_ranks(sockets))
      ports.insert({socket->local_port, socket->remote_port});
    return ports;
  }

  /// The job's peers, the suspect ones first.
  std::vector<std::string> echo_targets(const std::vector<hosts::Socket>& sockets) {
    inspection_.echoed = options_.echo;
    if (!options_.echo) note("echoes", "no echoes were sent, so a broken path may look like any other wait");
    if (!options_.echo || !has_ranks()) return {};
    std::map<std::string, bool> suspect;
    std::set<std::string> bound;
    for (const std::string& address : options_.peers) suspect[address] = false;
    for (const hosts::Socket* socket : of_ranks(sockets)) {
      if (socket->kind != hosts::SocketKind::udp) suspect[socket->remote] |= socket->last.timeouts > 0;
      if (socket->remote.empty()) bound.insert(socket->local);
    }
    // An unconnected socket names no peer, but the neighbour table remembers them.
    const std::set<unsigned> interfaces = interfaces_with(bound);
    const bool everywhere = bound.contains("0.0.0.0") || bound.contains("::");
    for (const Neighbour& neighbour : list_neighbours().value_or(std::vector<Neighbour>())) {
      if (everywhere || interfaces.contains(neighbour.interface) || suspect.contains(neighbour.address)) {
        suspect[neighbour.address] |= neighbour.failed;
      }
    }
    std::vector<std::string> targets;
    for (const auto& entry : suspect) {
      if (!hosts::is_local(entry.first, report_.addresses) && !entry.first.starts_with("fe80:"))
        targets.push_back(entry.first);
    }
    // Each host begins behind its own address, so that between them they cover a large job.
    if (!report_.addresses.empty())
      std::rotate(targets.begin(), std::ranges::upper_bound(targets, report_.addresses.front()),
                  targets.end());
    std::stable_partition(targets.begin(), targets.end(),
                          [&](const std::string& address) { return suspect[address]; });
    if (targets.size() > kMaxEchoPeers)
      note("limit", fmt::format("each host sends echoes to only {} of its peers", kMaxEchoPeers));
    return targets;
  }

  void add_echoes(std::vector<hosts::Echo> echoes) {
    std::set<std::string> failed;
    for (const Neighbour& neighbour : list_neighbours().value_or(std::vector<Neighbour>())) {
      if (neighbour.failed) failed.insert(neighbour.address);
    }
    for (hosts::Echo& echo : echoes) echo.neighbour_failed = failed.contains(echo.address);
    inspection_.echoes = std::move(echoes);
  }

  void sample_processes() {
    std::vector<hosts::Process>& processes = snapshot_.processes;
    std::map<std::uint32_t, std::pair<ProcessStat, ProcessStat>> stats;  // the first and the latest
    std::uint64_t datagrams = udp_datagrams_read();
    const Clock::time_point start = Clock::now();
    for (int sample = 1; sample <= kSamples; ++sample) {
      std::erase_if(processes, [&](hosts::Process& process) {
        const auto pid = static_cast<pid_t>(process.pid);
        const std::optional<ProcessStat> stat = read_stat(pid);
        if (!stat) return true;
        // Before the first stack is taken, which may wake it.
        if (stat->state != hosts::ProcessState::running &&
            (sample == 1 || stat->state != process.states.back())) {
          const auto idle = time_since_run(pid, stat->processor);
          process.last_ran = idle ? std::optional(to_seconds(wall_clock()) - *idle) : std::nullopt;
        }
        stats.try_emplace(process.pid, *stat, *stat).first->second.second = *stat;
        process.states.push_back(stat->state);
        return false;
      });
      const Clock::time_point next = start + sample * kSampleInterval;
      // On a crowded host the later samples give way, though it takes two to see a wait.
      if (sample <= 3 || Clock::now() < next)
        stacks_.sample(processes, std::max(next, Clock::now() + kSampleInterval));
      std::this_thread::sleep_until(next);
      if (const std::uint64_t now = udp_datagrams_read(); std::exchange(datagrams, now) != now)
        ++snapshot_.udp_intervals;
    }
    for (hosts::Process& process : processes) {
      const auto& [first, latest] = stats.at(process.pid);
      process.cpu = latest.cpu - first.cpu;
    }
    for (const std::string& call : stacks_.unchecked_calls()) {
      note("unchecked", fmt::format("that {} is a wait was never checked against the real library", call));
    }
  }

  void pair_sockets(const std::vector<hosts::Socket>& before, std::vector<hosts::Socket> after) {
    std::unordered_map<std::uint64_t, const hosts::Socket*> earlier;
    for (const hosts::Socket& socket : before) earlier.emplace(socket.inode, &socket);
    for (hosts::Socket& socket : after) {
      const auto same = earlier.find(socket.inode);
      if (same == earlier.end() || socket.inode == 0) continue;  // one that nobody has accepted has no inode
      socket.first = same->second->last;
      snapshot_.sockets.push_back(std::move(socket));
    }
  }

  /// Of other people's traffic, nothing enters the report.
  void add_capture(ShortCapture& capture) {
    Summary summary = capture.analyse();
    const std::set<std::uint16_t> ports = ports_of(snapshot_.sockets);
    const auto is_here = [&](const Party& party) { return hosts::is_local(party.host, report_.addresses); };
    const auto is_rank = [&](const Party& party) {
      return is_here(party) && ports.contains(static_cast<std::uint16_t>(party.endpoint.port));
    };
    for (const FlowSummary& flow : summary.flows) {
      if (capture.full() || !is_here(flow.dst()) || flow.last_time - flow.first_time < 2 * kSampleInterval)
        continue;
      snapshot_.udp_ports_receiving.insert(static_cast<std::uint16_t>(flow.dst().endpoint.port));
    }
    std::erase_if(summary.findings, [&](const Finding& finding) {
      const bool of_hosts =
          finding.src.endpoint.known() && finding.src.endpoint.port == 0 && finding.dst.endpoint.port == 0;
      return !of_hosts && !is_rank(finding.src) && !is_rank(finding.dst);
    });
    summary.flows.clear();
    summary.waits.clear();
    summary.unseen.clear();
    summary.cause.reset();
    hosts::Watch& watch = inspection_.capture.emplace(hosts::watch_of(summary));
    std::stable_partition(
        watch.findings.begin(), watch.findings.end(),
        [](const hosts::WatchFinding& finding) { return finding.fault != hosts::PathFault::none; });
    watch.findings.resize(std::min(watch.findings.size(), kMaxCapturedFindings));
    for (hosts::WatchFinding& finding : watch.findings) finding.advice.clear();
    if (summary.capture.kernel_drops > 0)
      note("capture", "the capture missed packets, so loss under a UDP job may not show");
  }

  void note_limits_of_jobs() {
    bool stackless = false;
    bool overflowed = false;
    bool rdma = false;
    for (const hosts::Job& job : inspection_.jobs) {
      overflowed |= job.overflowed > 0;
      rdma |= job.rdma;
      stackless |= std::ranges::any_of(job.ranks, [](const hosts::Rank& rank) {
        return rank.place == hosts::Place::unknown && rank.state != hosts::ProcessState::stopped &&
               rank.state != hosts::ProcessState::traced;
      });
    }
    if (stackless)
      note("stacks", "some stacks could not be read, as under kernel.yama.ptrace_scope or a debugger");
    if (overflowed) note("overflow", "a rank's UDP socket overflowed, which may hide loss on its link");
    if (rdma) note("rdma", "RDMA traffic is out of sight, and only its ports' state and errors were read");
  }

  const InspectOptions& options_;
  hosts::HostReport report_ = this_host();
  StackSampler stacks_;
  hosts::HostSnapshot snapshot_;
  hosts::Inspection inspection_;
};

}  // namespace

Result<hosts::HostReport> inspect_host(const InspectOptions& options) { return Inspector(options).inspect(); }

}  // namespace fabscope::capture
