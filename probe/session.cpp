#include "probe/session.h"

#include "dissectors/core/base/text.h"
#include "probe/base/error.h"
#include "probe/server_run.h"

namespace fabscope::probe {
namespace {

// Loading libfabric's providers can take a busy server seconds, however short --timeout is.
constexpr Duration kLeastPatience = 10s;
constexpr Duration kLinger = 50ms;
constexpr Duration kKeepaliveInterval = 1s;

void add(Tally& sum, const Note& tally) {
  for (const auto& field : tally.fields()) {
    (field.first == "lost_packets" ? sum.lost_packets : sum.sent[field.first]) += tally.number(field.first);
  }
}

/// What has already come from a server, apart from its answers to keepalives.
std::optional<Note> receive_from(Remote& server) {
  auto note = server.control.receive(now());
  for (; note && server.unanswered_keepalives > 0; --server.unanswered_keepalives)
    note = server.control.receive(now());
  return note;
}

}  // namespace

Session::LocalServer::LocalServer(const Address& address)
    : listener(Socket::listen_at(address)), thread([this] { (void)attempt([this] { serve(); }); }) {}

void Session::LocalServer::serve() {
  std::optional<Socket> accepted;
  while (!accepted && !stop) accepted = listener.accept(now() + kAttention);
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

  Note run("run");
  plan.write(run);
  for (const Address& address : addresses) {
    Control control = Control::dial(address, local, std::max(plan.timeout, kLeastPatience));
    control.send(run);
    Note ready = control.expect("ready");
    servers_.push_back({std::move(control), std::move(ready)});
  }
  client_ = generator.client(plan, servers_);
}

Session::~Session() {
  for (Remote& server : servers_) (void)attempt([&] { server.control.send(Note("bye")); });
}

void Session::start() {
  for (Remote& server : servers_) server.control.send(server.start);
  for (Remote& server : servers_) server.control.expect("started");
  client_->start();
}

void Session::idle_until(Instant until) {
  std::vector<Completion> late;
  for (; now() < until; late.clear()) client_->progress(until, late);
}

Tally Session::order(std::string_view verb, std::span<Remote> servers) {
  const Duration patience = std::max(plan_.timeout + plan_.fault_time, kLeastPatience);
  const Instant deadline = now() + patience;
  std::vector<Note> answers;
  for (Remote& server : servers) server.control.send(Note(verb));
  for (Remote& server : servers) {
    std::optional<Note> answer;
    while (!(answer = receive_from(server))) {
      if (now() > deadline) {
        fail("the fabprobe at {} has not answered for {}", server.control.remote().text(),
             duration_text(patience));
      }
      idle_until(now() + 1ms);
    }
    answers.push_back(std::move(*answer));
  }
  Tally sum = client_->tally();
  for (const Note& answer : answers) add(sum, answer);
  return sum;
}

void Session::inject() {
  order("inject", {&servers_[client_->victim()], 1});
  client_->inject();
}

Tally Session::tally() { return order("tally", servers_); }

void Session::keep_alive() {
  if (now() < last_keepalive_ + kKeepaliveInterval) return;
  last_keepalive_ = now();
  check_servers();  // reads the earlier answers, which would otherwise fill the socket
  for (Remote& server : servers_) {
    server.control.send(Note("keepalive"));
    ++server.unanswered_keepalives;
  }
}

void Session::check_servers() {
  for (Remote& server : servers_) {
    if (receive_from(server)) fail("{} spoke out of turn", server.control.remote().text());
  }
}

Tally Session::finish() {
  idle_until(now() + kLinger);
  client_->finish();
  idle_until(now() + kLinger);
  return tally();
}

}  // namespace fabscope::probe
