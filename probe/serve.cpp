#include "probe/serve.h"

#include "dissectors/core/base/text.h"
#include "probe/base/error.h"
#include "probe/generators.h"

namespace fabscope::probe {
namespace {

constexpr std::size_t kMostVisits = 64;
constexpr Duration kSetupPatience = 30s;
constexpr Duration kControlInterval = 10ms;
constexpr Duration kGrace = 1min;

Note tally_note(const Tally& tally) {
  Note note("tally");
  note.set("lost_packets", tally.lost_packets);
  for (const auto& [type, count] : tally.sent) note.set(type, count);
  return note;
}

Note await(Control& control, std::string_view verb, const StopFlag& closing) {
  const Instant deadline = now() + kSetupPatience;
  while (!closing && now() < deadline) {
    auto note = control.receive(now() + kAttention);
    if (note && note->verb() != verb)
      fail("the client sent '{}' in place of '{}'", escaped(note->verb()), verb);
    if (note) return *note;
  }
  fail("the run was not set up in time");
}

void follow_orders(Control& control, const Plan& plan, Server& server, const StopFlag& closing) {
  const Instant deadline = now() + plan.duration + plan.fault_time + 2 * plan.timeout + kGrace;
  while (!closing && now() < deadline) {
    server.progress(now() + kControlInterval);
    const auto order = control.receive(now());
    if (!order) continue;
    if (order->verb() == "bye") return;
    if (order->verb() == "inject") server.inject();
    control.send(tally_note(server.tally()));
    if (order->verb() == "inject" && plan.fault == Fault::stall) {
      sleep_until(now() + plan.fault_time, closing);
    }
  }
  fail("{}", closing ? "the server is shutting down" : "the run outlasted the time that it asked for");
}

}  // namespace

Service::Service(ServeOptions options, Log log)
    : options_(std::move(options)),
      log_(std::move(log)),
      listener_(Socket::listen_at(Address::parse(options_.bind, kControlPort))) {}

void Service::attend(Socket accepted) {
  std::string client = "a client";
  const auto served = attempt([&] {
    Control control = Control::greet(std::move(accepted), kSetupPatience);
    client = control.remote().text();
    const auto ran = attempt([&] {
      Plan plan = Plan::read(await(control, "run", closing_));
      plan.interface = options_.interface;
      const auto server = generator_named(plan.protocol).server(plan, control);
      Note ready("ready");
      server->describe(ready);
      control.send(ready);
      server->meet(await(control, "start", closing_));
      control.send(Note("started"));
      log_(fmt::format("{} runs {}", client, plan.protocol));
      server->start();
      follow_orders(control, plan, *server, closing_);
    });
    if (!ran) control.report_failure(ran.error());
    value_of(ran);
  });
  if (!served) ++failures_;
  log_(served ? client + " is done" : fmt::format("{} failed: {}", client, served.error()));
}

std::uint64_t Service::run(const StopFlag& stop) {
  const Instant deadline = now() + options_.duration;
  std::uint64_t admitted = 0;
  std::list<Visit> visits;
  const auto listened = attempt([&] {
    while (!stop && now() < deadline) {
      visits.remove_if([](const Visit& visit) { return visit.over.load(); });
      const bool complete = options_.clients != 0 && admitted == options_.clients;
      if (complete && visits.empty()) return;
      if (complete || visits.size() == kMostVisits) {
        std::this_thread::sleep_for(kControlInterval);
      } else if (auto accepted = listener_.accept(now() + kAttention)) {
        ++admitted;
        Visit& visit = visits.emplace_back();
        visit.thread = std::jthread([this, &visit, socket = std::move(*accepted)]() mutable {
          attend(std::move(socket));
          visit.over = true;
        });
      }
    }
  });
  closing_ = true;
  visits.clear();
  value_of(listened);
  return failures_ + (options_.clients - std::min(admitted, options_.clients));
}

Result<> serve(const ServeOptions& options, const StopFlag& stop, const Log& log) {
  return attempt([&] {
    Service service(options, log);
    log(fmt::format("serving on {} for up to {}", service.address().text(), duration_text(options.duration)));
    const std::uint64_t failures = service.run(stop);
    if (options.clients != 0 && failures != 0) {
      fail("{} of {} did not come or did not finish", failures, counted(options.clients, "client"));
    }
  });
}

}  // namespace fabscope::probe
