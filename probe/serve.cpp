#include "probe/serve.h"

#include <csignal>
#include <list>
#include <vector>

#include "dissectors/core/base/text.h"
#include "probe/base/error.h"
#include "probe/capabilities.h"
#include "probe/server_run.h"

namespace fabscope::probe {
namespace {

constexpr std::size_t kMaxRuns = 64;
constexpr std::size_t kMaxPending = 256;
/// A client sends its plan as soon as it is greeted.
constexpr Duration kPlanTimeout = 10s;
/// In a full server, a run that has been idle for so long gives way to a new one.
constexpr Duration kEvictableAfter = 5s;
constexpr Duration kShutdownTimeout = 1s;

/// A connection that has not yet sent its plan. It takes up neither a process nor the place of a run.
struct PendingClient {
  Control control;
  Instant deadline;

  const Address& client_address() const { return control.remote(); }
};

template <typename Connection>
std::ptrdiff_t count_from(const Address& host, const std::list<Connection>& connections) {
  return std::ranges::count_if(connections,
                               [&](const Connection& each) { return each.client_address().same_host(host); });
}

/// Accepts clients, and decides which of them get a run.
class Listener {
 public:
  Listener(const ServeOptions& options, const StopFlag& stop, const Log& log)
      : options_(options),
        stop_(stop),
        log_(log),
        socket_(Socket::listen_at(Address::parse(options.bind, kControlPort))) {}

  Address address() const { return socket_.local(); }
  std::uint64_t runs_done() const { return runs_done_; }

  void run() {
    const Instant deadline = now() + options_.duration;
    while (!stop_ && now() < deadline && !(all_admitted() && runs_.empty())) {
      wait();
      update_runs();
      pending_.remove_if([this](PendingClient& client) { return read_plan(client); });
      // Out of descriptors, most likely: the connection stays in the kernel's queue.
      if (!attempt([this] { accept(); })) evict_pending();
    }
  }

  void shut_down() {
    for (const RunProcess& run : runs_) run.terminate();
    for (const Instant deadline = now() + kShutdownTimeout; !runs_.empty() && now() < deadline;) {
      wait_for(runs_.front().descriptor(), POLLIN, deadline);
      update_runs();
    }
    while (!runs_.empty()) kill(runs_.begin(), "the server is shutting down");
  }

 private:
  using Run = std::list<RunProcess>::iterator;

  bool all_admitted() const { return options_.clients != 0 && runs_begun_ == options_.clients; }

  void wait() const {
    std::vector<pollfd> watched{{socket_.descriptor(), POLLIN, 0}};
    for (const PendingClient& client : pending_) watched.push_back({client.control.descriptor(), POLLIN, 0});
    for (const RunProcess& run : runs_) watched.push_back({run.descriptor(), POLLIN, 0});
    wait_for(watched, now() + kStopCheckInterval);
  }

  void report_failure(Control& client, std::string_view reason) const {
    client.report_failure(reason);
    log_(fmt::format("{} failed: {}", client.remote().text(), reason));
  }

  void accept() {
    auto accepted = socket_.accept(now());
    if (!accepted) return;
    auto greeted = attempt([&] { return Control::greet(std::move(*accepted), kSetupTimeout); });
    if (!greeted) return;  // it has already gone
    if (pending_.size() == kMaxPending) evict_pending();
    pending_.push_back({std::move(*greeted), now() + kPlanTimeout});
  }

  /// Closes the oldest connection of the host that has the most.
  void evict_pending() {
    if (pending_.empty()) return std::this_thread::sleep_for(kStopCheckInterval);
    std::vector<std::ptrdiff_t> counts;
    for (const PendingClient& client : pending_)
      counts.push_back(count_from(client.client_address(), pending_));
    const auto oldest = std::next(pending_.begin(), std::ranges::max_element(counts) - counts.begin());
    report_failure(oldest->control, "the server is full, and this connection had sent no plan");
    pending_.erase(oldest);
  }

  /// Returns whether the client is no longer pending.
  bool read_plan(PendingClient& client) {
    const auto admitted = attempt([&] {
      const auto message = client.control.receive(now());
      if (!message && now() < client.deadline) return std::optional<Plan>();
      if (!message) fail("no plan came within {}", duration_text(kPlanTimeout));
      if (message->verb() != "run") fail("the client sent '{}' in place of 'run'", escaped(message->verb()));
      std::optional<Plan> plan = Plan::read(*message);
      plan->interface = options_.interface;
      make_room_for(client.client_address());
      return plan;
    });
    if (!admitted) {
      report_failure(client.control, admitted.error());
      return true;
    }
    if (*admitted) start_run(std::move(client.control), **admitted);
    return admitted->has_value();
  }

  /// Fails if the server is full. An active run is never evicted.
  void make_room_for(const Address& newcomer) {
    if (all_admitted()) fail("the server is full: it ends after {}", counted(options_.clients, "client"));
    if (runs_.size() < kMaxRuns) return;
    auto idlest = runs_.end();
    for (auto run = runs_.begin(); run != runs_.end(); ++run) {
      // Without this, one host could keep every place by setting up new runs that never begin.
      const bool over_share = !run->was_ever_active() &&
                              count_from(run->client_address(), runs_) > count_from(newcomer, runs_) + 1;
      const bool evictable = over_share || now() > run->idle_since() + kEvictableAfter;
      if (evictable && (idlest == runs_.end() || run->idle_since() < idlest->idle_since())) idlest = run;
    }
    if (idlest == runs_.end()) fail("the server is full, with {} runs; try again later", kMaxRuns);
    kill(idlest, "the server is full, and gave the place of this idle run to another client");
  }

  void start_run(Control client, const Plan& plan) {
    ++runs_begun_;
    RunProcess run(std::move(client));
    const auto close_inherited = [this] {
      socket_ = Socket(-1);
      pending_.clear();
      runs_.clear();
    };
    if (const auto started = attempt([&] { run.start(plan, stop_, log_, close_inherited); }); !started)
      return report_failure(run.client(), started.error());
    runs_.push_back(std::move(run));
  }

  void kill(Run run, std::string_view reason) {
    run->kill();
    report_failure(run->client(), reason);
    runs_.erase(run);
  }

  void update_runs() {
    runs_.remove_if([this](RunProcess& run) {
      const std::optional<Result<>> outcome = run.update();
      if (!outcome) return false;
      if (*outcome) {
        ++runs_done_;
        log_(run.client_address().text() + " is done");
      } else {
        report_failure(run.client(), outcome->error());
      }
      return true;
    });
  }

  const ServeOptions& options_;
  const StopFlag& stop_;
  const Log& log_;
  Socket socket_;
  std::list<PendingClient> pending_;  ///< oldest first
  std::list<RunProcess> runs_;
  std::uint64_t runs_begun_ = 0;
  std::uint64_t runs_done_ = 0;
};

}  // namespace

Result<> serve(const ServeOptions& options, const StopFlag& stop, const Log& log) {
  return attempt([&] {
    std::signal(SIGCHLD, SIG_DFL);  // if it is inherited as ignored, waitpid() tells nothing
    Listener listener(options, stop, log);
    keep_only_net_raw();  // only now, since a low port needs a capability
    log(fmt::format("serving on {} for up to {}", listener.address().text(),
                    duration_text(options.duration)));
    const Result<> listened = attempt([&] { listener.run(); });
    listener.shut_down();
    value_of(listened);
    if (listener.runs_done() < options.clients) {
      fail("{} of {} did not come or did not finish", options.clients - listener.runs_done(),
           counted(options.clients, "client"));
    }
  });
}

}  // namespace fabscope::probe
