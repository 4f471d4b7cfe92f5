#pragma once

#include <list>
#include <thread>

#include "probe/base/generator.h"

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
  Counters counters();
  /// Call it several times a second. A server ends a run that looks idle, and it sees neither RMA reads nor
  /// why a client pauses.
  void keep_alive();
  /// Fails if a server has failed or gone.
  void check_servers();
  /// Lets the last acknowledgements pass, and gives the final counters.
  Counters finish();

 private:
  /// Serves the one run of this session, in a thread.
  struct LocalServer {
    explicit LocalServer(const Address& address);
    ~LocalServer() { stop = true; }
    void serve();

    StopFlag stop = false;
    Socket listener;
    std::jthread thread;
  };

  /// Sends servers a command, and keeps the client polling until each has answered with its counters.
  Counters command(std::string_view verb, std::span<RemoteServer> servers);
  void idle_until(Instant until);

  const Plan& plan_;
  std::list<LocalServer> local_servers_;
  std::vector<RemoteServer> servers_;
  std::unique_ptr<Client> client_;
  Instant last_keepalive_ = now();
};

}  // namespace fabscope::probe
