#pragma once

#include <functional>
#include <list>
#include <string>
#include <thread>

#include "dissectors/core/base/result.h"
#include "probe/base/socket.h"

namespace fabscope::probe {

struct ServeOptions {
  std::string bind = "127.0.0.1";  ///< HOST[:PORT]
  std::string interface =
      {};  ///< for raw frames; empty for the one that has the address that a client called
  Duration duration = 1h;
  std::uint64_t clients = 0;  ///< end once so many have come and gone; 0 for no such limit
};

/// Is told of each client, a line at a time, from several threads.
using Log = std::function<void(const std::string& line)>;

/// The far end of every protocol's traffic. Each client gets a thread and endpoints of its own.
class Service {
 public:
  /// Listens at once. May fail().
  Service(ServeOptions options, Log log);

  Address address() const { return listener_.local(); }
  /// Returns how many clients' runs failed. May fail().
  std::uint64_t run(const StopFlag& stop);

 private:
  struct Visit {
    std::atomic<bool> over = false;
    std::jthread thread;
  };

  void attend(Socket accepted);

  ServeOptions options_;
  Log log_;
  Socket listener_;
  StopFlag closing_ = false;
  std::atomic<std::uint64_t> failures_ = 0;
};

/// Fails if it cannot listen, or if `options.clients` did not all come and finish.
Result<> serve(const ServeOptions& options, const StopFlag& stop, const Log& log);

}  // namespace fabscope::probe
