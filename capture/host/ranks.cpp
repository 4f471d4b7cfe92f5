#include "capture/host/ranks.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <unordered_set>
#include <utility>

#include <sys/stat.h>
#include <unistd.h>

#include "capture/host/deadline.h"
#include "capture/host/library_frames.h"
#include "capture/host/proc.h"
#include "dissectors/core/base/parse_number.h"
#include "dissectors/core/base/text.h"

namespace fabscope::capture {
namespace {

constexpr std::string_view kNul("\0", 1);
constexpr std::size_t kMaxIdLength = 120;
constexpr std::uint32_t kFirstSpecialStep = 0xfffffff0;  // Slurm's batch, extern and interactive steps
constexpr auto kReadTimeout = 200ms;
constexpr auto kAllReadsTimeout = 1s;

/// A launcher or tool inherits the variables of whatever started it.
constexpr std::array kNotRanks{"orted",  "prted",      "orterun",       "prterun",
                               "mpirun", "mpiexec",    "mpiexec.hydra", "hydra_pmi_proxy",
                               "srun",   "slurmstepd", "fabwhy",        "fabdump"};

struct Candidate {
  hosts::Process process;
  std::vector<pid_t> ancestors;
  bool networked = false;
  bool links_library = false;
  bool forked = false;  ///< it runs the same program as its parent
};

using RankKey = std::pair<std::string, std::uint32_t>;

std::optional<ino_t> network_namespace(pid_t pid) {
  struct stat status {};
  if (stat(fmt::format("/proc/{}/ns/net", pid).c_str(), &status) != 0) return std::nullopt;
  return status.st_ino;
}

/// Hydra's proxies all call back to one address, which so names the job.
std::string hydra_job(const std::vector<pid_t>& ancestors) {
  for (const pid_t pid : ancestors) {
    const auto stat = read_stat(pid);
    if (!stat || stat->program != "hydra_pmi_proxy") continue;
    const std::string line = read_proc(pid, "cmdline");
    const std::vector<std::string_view> words = split_text(line, kNul);
    const auto option = std::ranges::find(words, "--control-port");
    if (words.end() - option >= 2) return escaped(option[1].substr(0, kMaxIdLength));
  }
  return {};
}

class RankFinder {
 public:
  explicit RankFinder(const std::vector<hosts::Socket>& sockets) {
    for (const hosts::Socket& socket : sockets) inodes_.insert(socket.inode);
  }

  FoundProcesses find(const std::string& only) {
    for (const pid_t pid : list_ids("/proc")) {
      if (auto stat = read_stat(pid)) stats_.emplace(pid, std::move(*stat));
    }
    const std::optional<ino_t> own_namespace = network_namespace(getpid());
    for (const auto& [pid, stat] : stats_) {
      if (own_namespace && network_namespace(pid) == own_namespace) consider(pid, stat);
    }
    for (auto& [key, family] : families_) {
      Candidate& best = *std::ranges::max_element(family, {}, merit);
      if (is_rank(key, best)) found_.processes.push_back(std::move(best.process));
    }
    if (!only.empty()) keep_only(only);
    if (found_.processes.empty() && only.empty()) found_.processes = std::move(stopped_);
    return std::move(found_);
  }

 private:
  void keep_only(const std::string& id) {
    const auto named = [&](const hosts::Process& rank) {
      return rank.identity->job == id || rank.identity->slurm_job == id;
    };
    const bool any = std::ranges::any_of(found_.processes, named);
    // Ranks that a Slurm job starts through ssh do not know of it.
    std::erase_if(found_.processes, [&](const hosts::Process& rank) {
      return any ? !named(rank) : !rank.identity->slurm_job.empty();
    });
  }

  /// Wrapper scripts and workers share a rank's variables. The rank is the topmost that communicates, or else
  /// the innermost program, as opposed to a fork of it.
  static std::tuple<bool, bool, std::ptrdiff_t> merit(const Candidate& candidate) {
    const std::ptrdiff_t depth = std::ssize(candidate.ancestors);
    const bool topmost = candidate.links_library || candidate.networked || candidate.forked;
    return {candidate.links_library, candidate.networked, topmost ? -depth : depth};
  }

  bool is_rank(const RankKey& key, const Candidate& best) const {
    // One that has started another job's ranks is a launcher, as torchrun is under srun. But a rank's
    // helpers may have variables of their own too.
    if (const auto below = jobs_below_.find(static_cast<pid_t>(best.process.pid));
        below != jobs_below_.end()) {
      for (const auto& [job, networked] : below->second) {
        if (job != key.first && (networked || !best.networked)) return false;
      }
    }
    return best.links_library || !tools_.contains(key);
  }

  std::vector<pid_t> ancestors_of(pid_t pid) const {
    std::vector<pid_t> line;
    for (auto at = stats_.find(pid); at != stats_.end() && line.size() < stats_.size();
         at = stats_.find(line.back())) {
      line.push_back(at->second.parent);
    }
    return line;
  }

  /// A process in uninterruptible sleep may hold the lock that reading its memory takes.
  bool is_readable(pid_t pid, const ProcessStat& stat) {
    if (stat.state != hosts::ProcessState::uninterruptible) return true;
    const Clock::time_point start = Clock::now();
    const auto timeout = time_blocked_ < kAllReadsTimeout ? kReadTimeout : kReadTimeout / 20;
    if (finish_by(start + timeout, [pid] { return read_proc(pid, "environ").size(); })) return true;
    time_blocked_ += Clock::now() - start;
    ++found_.blocked;
    return false;
  }

  void consider(pid_t pid, const ProcessStat& stat) {
    if (!is_readable(pid, stat)) return;
    Candidate candidate;
    hosts::Process& process = candidate.process;
    process.identity = rank_identity(read_proc(pid, "environ"));
    const bool stopped =
        stat.state == hosts::ProcessState::stopped || stat.state == hosts::ProcessState::traced;
    if (!process.identity && !stopped) return;
    process.pid = static_cast<std::uint32_t>(pid);
    process.program = stat.program;
    OpenFiles files = read_open_files(pid);
    std::erase_if(files.sockets, [this](std::uint64_t inode) { return !inodes_.contains(inode); });
    process.sockets = std::move(files.sockets);
    process.rdma = files.rdma;
    candidate.networked = !process.sockets.empty();
    if (!process.identity) {
      if (candidate.networked) stopped_.push_back(std::move(process));
      return;
    }
    candidate.ancestors = ancestors_of(pid);
    candidate.forked = stats_.contains(stat.parent) && stats_.at(stat.parent).program == stat.program;
    hosts::RankIdentity& identity = *process.identity;
    if (identity.job.empty()) identity.job = hydra_job(candidate.ancestors);
    if (identity.job.empty()) identity.job = fmt::format("unnamed-{}", identity.size);
    const RankKey key(identity.job, identity.rank);
    if (pid == getpid() || std::ranges::find(kNotRanks, stat.program) != kNotRanks.end()) {
      tools_.insert(key);
      return;
    }
    const std::string maps = read_proc(pid, "maps");
    candidate.links_library = std::ranges::any_of(split_text(maps, "\n"), is_library_file);
    for (const pid_t ancestor : candidate.ancestors)
      jobs_below_[ancestor][identity.job] |= candidate.networked;
    families_[key].push_back(std::move(candidate));
  }

  std::unordered_set<std::uint64_t> inodes_;
  std::map<pid_t, ProcessStat> stats_;
  std::map<RankKey, std::vector<Candidate>> families_;
  std::map<pid_t, std::map<std::string, bool>> jobs_below_;  // and whether they hold sockets
  std::set<RankKey> tools_;
  std::vector<hosts::Process> stopped_;
  Clock::duration time_blocked_{};
  FoundProcesses found_;
};

}  // namespace

std::optional<hosts::RankIdentity> rank_identity(std::string_view environment) {
  std::map<std::string_view, std::string_view> variables;
  for (const std::string_view entry : split_text(environment, kNul)) {
    const std::size_t equals = entry.find('=');
    if (equals != std::string_view::npos)
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  const auto text = [&](std::string_view name) { return escaped(variables[name].substr(0, kMaxIdLength)); };
  const auto number = [&](std::string_view name) { return parse_number<std::uint32_t>(variables[name]); };
  const bool in_step = number("SLURM_STEP_ID") && *number("SLURM_STEP_ID") < kFirstSpecialStep;
  const std::string step = text("SLURM_JOB_ID") + "." + text("SLURM_STEP_ID");

  struct Launcher {
    std::string_view rank;
    std::string_view size;
    std::string job;
  };
  // The innermost launcher first: under mpirun in a Slurm job, SLURM_PROCID is the daemon's.
  const std::array launchers{
      Launcher{"RANK", "WORLD_SIZE",
               variables["MASTER_ADDR"].empty() ? "" : text("MASTER_ADDR") + ":" + text("MASTER_PORT")},
      Launcher{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", text("PMIX_NAMESPACE")},
      Launcher{"PMI_RANK", "PMI_SIZE", text("PMI_JOBID")},
      Launcher{"SLURM_PROCID", in_step ? "SLURM_NTASKS" : "", step}};
  for (const Launcher& launcher : launchers) {
    const auto rank = number(launcher.rank);
    const auto size = number(launcher.size);
    if (rank && size && *rank < *size && *size <= hosts::kMaxRanks) {
      return hosts::RankIdentity{launcher.job, text("SLURM_JOB_ID"), *rank, *size};
    }
  }
  return std::nullopt;
}

FoundProcesses find_ranks(const std::vector<hosts::Socket>& sockets, const std::string& only) {
  return RankFinder(sockets).find(only);
}

}  // namespace fabscope::capture
