#pragma once

#include <list>
#include <thread>

#include "probe/base/generator.h"
#include "probe/serve.h"

namespace fabscope::probe {

/// A client together with its servers, which it starts on loopback if the plan names none. All of it may
/// fail().
class Session {
 public:
  /// Sets the run up. None of the protocol's own packets is sent before start().
  Session(const Generator& generator, const Plan& plan);
  ~Session();

  Client& client() { return *client_; }
  void start();
  void inject();
  Tally tally();
  /// Fails if a server has failed or gone.
  void check_servers();
  /// Lets the last acknowledgements pass, and gives the final tally.
  Tally finish();

 private:
  struct LocalServer {
    explicit LocalServer(const ServeOptions& options);
    ~LocalServer() { stop = true; }

    StopFlag stop = false;
    Service service;
    std::jthread thread;
  };

  /// Gives servers an order, and keeps the client going until each has answered with its tally.
  Tally order(std::string_view verb, std::span<Remote> servers);
  void idle_until(Instant until);

  const Plan& plan_;
  std::list<LocalServer> local_servers_;
  std::vector<Remote> servers_;
  std::unique_ptr<Client> client_;
};

}  // namespace fabscope::probe
