#pragma once

#include <memory>

#include "dissectors/oob/run.h"

namespace fabscope::oob {

/// A job with the two halves of its diagnosis.
struct WatchedJob {
  explicit WatchedJob(Commons& commons) : job(commons), launch(job), run(job, launch) {}

  Job job;
  Launch launch;
  Run run;
};

/// All jobs in the capture, by name and by where they listen. A connection keeps its job alive past eviction.
class Jobs {
 public:
  using Handle = std::shared_ptr<WatchedJob>;

  explicit Jobs(Commons& commons) : commons_(commons) {}

  Handle of(const Name& name, Dialect dialect);
  /// For a handshake or PROBE, which may begin a new job of an old name, or be another release's.
  Handle of_listener(const Endpoint& listener, const Name& name, Dialect dialect);
  /// Null unless a job that has not ended listens there.
  Handle listening_at(const Endpoint& listener) const;
  void listen(const Handle& watched, const Endpoint& listener, std::uint32_t vpid);
  void on_connect_event(const ConnectEvent& dial);

  /// Oldest first.
  const std::vector<Handle>& all() const { return jobs_; }

 private:
  Handle add();
  void evict();

  Commons& commons_;
  std::vector<Handle> jobs_;
  absl::flat_hash_map<std::string, Handle> by_name_;
  absl::flat_hash_map<Endpoint, std::weak_ptr<WatchedJob>> by_listener_;
};

}  // namespace fabscope::oob
