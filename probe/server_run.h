#pragma once

#include "probe/base/control.h"
#include "probe/base/plan.h"

namespace fabscope::probe {

/// How long a server waits for each of the client's steps in setting a run up.
constexpr Duration kSetupTimeout = 30s;

class RunObserver {
 public:
  virtual ~RunObserver() = default;

  /// Every socket of the run is open, and none of its packets has been read yet.
  virtual void on_open() {}
  /// The client has sent requests or a keepalive. Called ten times a second at most.
  virtual void on_activity() {}
};

/// Is the server's end of one run, from the answer to the client's plan until its `bye`. May fail().
void serve_run(Control& client, const Plan& plan, const StopFlag& stop, RunObserver& observer);

}  // namespace fabscope::probe
