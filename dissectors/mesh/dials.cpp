#include "dissectors/mesh/dials.h"

#include <fmt/core.h>

namespace fabscope::mesh {
namespace {

constexpr Duration kLongestBackOff = 1s;

}  // namespace

Dials::Run& Dials::run_for(const EndpointPair& key) {
  if (Run* known = runs_.find(key)) return *known;
  return runs_.insert(
      key, [this](Run& run) { run.end(out_); }, out_);
}

void Dials::on_connect_event(const ConnectEvent& dial) {
  std::uint32_t listener = kNone;
  std::uint32_t dialer = kNone;
  const Fleet* const target = roster_.fleet_at(dial.listener, listener);
  const Fleet* const source = roster_.fleet_dialling(dial.dialer, dial.listener, dialer);
  if (target == nullptr && source == nullptr && dial.listener.port != kDefaultPort && !dial.forced) return;

  const EndpointPair key{dial.dialer.with_port(0), dial.listener};
  if (dial.step == ConnectEvent::Step::accepted) {
    if (Run* run = runs_.find(key)) run->end(out_);
    return;
  }
  Run& run = run_for(key);
  if (dial.step == ConnectEvent::Step::sent && run.syns++ == 0) {
    run.first = dial.packet;
    run.refusal.clear();
  }
  if (dial.step == ConnectEvent::Step::reset) run.refusal = "refused with RST";
  if (dial.step == ConnectEvent::Step::unreachable)
    run.refusal = "ICMP unreachable from " + dial.error->reporter.host_text();
  run.lapse.cancel();
  run.lapse.arm(dial.packet.time + patience_.dead + 2 * kLongestBackOff);

  // Members are refused while others start. A first SYN may yet be answered, and a second often is.
  const Duration patience = target != nullptr ? patience_.suspect : patience_.start;
  const std::uint64_t failed = run.syns - (dial.step == ConnectEvent::Step::sent && run.syns > 0 ? 1 : 0);
  if (failed < 2 || dial.packet.time - run.first.time < patience) return;
  const Party from = dialer != kNone ? source->members().party(dialer) : Party::host_of(dial.dialer);
  const Party to = target != nullptr ? target->members().party(listener) : Party::of(dial.listener);
  const bool refused = !run.refusal.empty();
  out_.wait(
      run.wait, finding.dial_failing, {from, to},
      {from, to,
       target != nullptr ? "to accept a connection on " + dial.listener.text() : "to accept a connection",
       fmt::format("{}, {}", counted(run.syns, "SYN"), refused ? run.refusal : "no answer"), run.first,
       refused ? "Start the daemon on that host, or correct its address and port. A firewall can also refuse."
               : "Check that the host is up, and the filters and routes on the path to it."});
}

}  // namespace fabscope::mesh
