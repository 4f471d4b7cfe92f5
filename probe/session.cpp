#include "probe/session.h"

#include "dissectors/core/base/text.h"
#include "probe/base/error.h"
#include "probe/server_run.h"

namespace fabscope::probe {
namespace {

// Loading libfabric's providers can take a busy server seconds, however short --timeout is.
constexpr Duration kMinControlTimeout = 10s;
constexpr Duration kDrainTime = 50ms;
constexpr Duration kKeepaliveInterval = 1s;

void add(Counters& sum, const ControlMessage& counters) {
  for (const auto& field : counters.fields()) {
    (field.first == "lost_packets" ? sum.lost_packets : sum.sent[field.first]) +=
        counters.number(field.first);
  }
}

/// What has already come from a server, apart from its answers to keepalives.
std::optional<ControlMessage> receive_from(RemoteServer& server) {
  auto message = server.control.receive(now());
  for (; message && server.unanswered_keepalives > 0; --server.unanswered_keepalives)
    message = server.control.receive(now());
  return message;
}

}  // namespace

Session::LocalServer::LocalServer(const Address& address)
    : listener(Socket::listen_at(address)), thread([this] { (void)attempt([this] { serve(); }); }) {}

void Session::LocalServer::serve() {
  std::optional<Socket> accepted;
  while (!accepted && !stop) accepted = listener.accept(now() + kStopCheckInterval);
  if (!accepted) return;
  Control client = Control::greet(std::move(*accepted), kSetupTimeout);
  RunObserver ignored;
  const auto served = attempt([&] { serve_run(client, Plan::read(client.expect("run")), stop, ignored); });
  if (!served) client.report_failure(served.error());
}

Session::Session(const Generator& generator, const Plan& plan) : plan_(plan) {
  std::vector<Address> addresses;
  for (const std::string& server : plan.servers) addresses.push_back(Address::parse(server, kControlPort));
  std::string local = plan.bind;
  if (plan.servers.empty()) {
    // An address for each end, so that a capture tells them apart.
    local = "127.0.0.1";
    for (std::size_t index = 0; index < generator.local_servers; ++index) {
      const Address address = Address::parse(fmt::format("127.0.0.{}", index + 2), 0);
      addresses.push_back(local_servers_.emplace_back(address).listener.local());
    }
  }

  ControlMessage run("run");
  plan.write(run);
  for (const Address& address : addresses) {
    Control control = Control::dial(address, local, std::max(plan.timeout, kMinControlTimeout));
    control.send(run);
    ControlMessage ready = control.expect("ready");
    servers_.push_back({std::move(control), std::move(ready)});
  }
  client_ = generator.client(plan, servers_);
}

Session::~Session() {
  for (RemoteServer& server : servers_) (void)attempt([&] { server.control.send(ControlMessage("bye")); });
}

void Session::start() {
  for (RemoteServer& server : servers_) server.control.send(server.start);
  for (RemoteServer& server : servers_) server.control.expect("started");
  client_->start();
}

void Session::idle_until(Instant until) {
  std::vector<Completion> late;
  for (; now() < until; late.clear()) client_->progress(until, late);
}

Counters Session::command(std::string_view verb, std::span<RemoteServer> servers) {
  const Duration timeout = std::max(plan_.timeout + plan_.fault_time, kMinControlTimeout);
  const Instant deadline = now() + timeout;
  std::vector<ControlMessage> answers;
  for (RemoteServer& server : servers) server.control.send(ControlMessage(verb));
  for (RemoteServer& server : servers) {
    std::optional<ControlMessage> answer;
    while (!(answer = receive_from(server))) {
      if (now() > deadline) {
        fail("the fabprobe at {} has not answered for {}", server.control.remote().text(),
             duration_text(timeout));
      }
      idle_until(now() + 1ms);
    }
    answers.push_back(std::move(*answer));
  }
  Counters sum = client_->counters();
  for (const ControlMessage& answer : answers) add(sum, answer);
  return sum;
}

void Session::inject() {
  command("inject", {&servers_[client_->fault_target()], 1});
  client_->inject();
}

Counters Session::counters() { return command("tally", servers_); }

void Session::keep_alive() {
  if (now() < last_keepalive_ + kKeepaliveInterval) return;
  last_keepalive_ = now();
  check_servers();  // reads the earlier answers, which would otherwise fill the socket
  for (RemoteServer& server : servers_) {
    server.control.send(ControlMessage("keepalive"));
    ++server.unanswered_keepalives;
  }
}

void Session::check_servers() {
  for (RemoteServer& server : servers_) {
    if (receive_from(server)) fail("{} spoke out of turn", server.control.remote().text());
  }
}

Counters Session::finish() {
  idle_until(now() + kDrainTime);
  client_->finish();
  idle_until(now() + kDrainTime);
  return counters();
}

}  // namespace fabscope::probe
