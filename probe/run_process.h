#pragma once

#include <functional>
#include <optional>
#include <string>

#include <sys/types.h>

#include "dissectors/core/base/result.h"
#include "probe/base/control.h"
#include "probe/base/plan.h"

namespace fabscope::probe {

using Log = std::function<void(const std::string& line)>;

/// One client's run, served by a child process so that a crash in it harms nothing else. The child dies with
/// its parent. The parent keeps the control connection too, to tell the client why a run has ended.
class RunProcess {
 public:
  explicit RunProcess(Control client) : client_(std::move(client)) {}

  /// Forks, so the process must have no other thread. The child first calls `close_inherited`. May fail().
  void start(const Plan& plan, const StopFlag& stop, const Log& log,
             const std::function<void()>& close_inherited);
  /// Becomes readable when update() has something to do.
  int descriptor() const { return reports_.descriptor(); }
  /// Reads the child's reports. Once the child has ended, reaps it and gives the outcome.
  std::optional<Result<>> update();
  /// Asks the child to end its run.
  void terminate() const;
  /// Ends the child at once, and reaps it.
  void kill() const;

  Control& client() { return client_; }
  const Address& client_address() const { return client_.remote(); }
  bool was_ever_active() const { return was_ever_active_; }
  Instant idle_since() const { return idle_since_; }

 private:
  Control client_;
  pid_t child_ = 0;
  Socket reports_{-1};
  Instant idle_since_ = now();
  bool was_ever_active_ = false;
  std::optional<Result<>> reported_outcome_;
};

}  // namespace fabscope::probe
