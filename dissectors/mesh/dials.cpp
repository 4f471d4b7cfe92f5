#include "dissectors/mesh/dials.h"

#include <fmt/core.h>

namespace fabscope::mesh {
namespace {

constexpr Duration kLongestBackOff = 1s;
constexpr std::string_view kReset = "refused with RST";

}  // namespace

Dials::Run& Dials::run_for(const EndpointPair& key) {
  if (Run* known = runs_.find(key)) return *known;
  return runs_.insert(
      key, [this](Run& run) { run.end(out_); }, out_);
}

void Dials::on_connect_event(const ConnectEvent& event) {
  std::uint32_t listener = kNone;
  std::uint32_t dialer = kNone;
  Fleet* const target = fleet_table_.fleet_at(event.listener, listener);
  const Fleet* const source = fleet_table_.fleet_dialling(event.dialer, event.listener, dialer);
  if (target == nullptr && source == nullptr && event.listener.port != kDefaultPort && !event.forced) return;

  const EndpointPair key{event.dialer.with_port(0), event.listener};
  if (event.step == ConnectEvent::Step::accepted) {
    if (Run* run = runs_.find(key)) run->end(out_);
    return;
  }
  Run& run = run_for(key);
  if (event.step == ConnectEvent::Step::sent && run.syns++ == 0) {
    run.first = event.packet;
    run.refusal.clear();
  }
  if (event.step == ConnectEvent::Step::reset) run.refusal = kReset;
  if (event.step == ConnectEvent::Step::unreachable)
    run.refusal = "ICMP unreachable from " + event.error->reporter.host_text();
  run.expiry.cancel();
  run.expiry.arm(event.packet.time + config_.dead + 2 * kLongestBackOff);

  const bool reset = run.refusal == kReset;
  if (reset && target != nullptr) target->on_member_down(listener, event.packet);

  // Members are refused while others start. A first SYN may yet be answered, and a second often is.
  const Duration timeout = target != nullptr ? config_.suspect : config_.start;
  const std::uint64_t failed = run.syns - (event.step == ConnectEvent::Step::sent && run.syns > 0 ? 1 : 0);
  if (failed < 2 || event.packet.time - run.first.time < timeout) return;
  const Party from = dialer != kNone ? source->members().party(dialer) : Party::host_of(event.dialer);
  const Party to = target != nullptr ? target->members().party(listener) : Party::of(event.listener);
  std::vector<Party> suspects;
  if (reset || target == nullptr) {
    suspects = {to};
  } else if (source == target) {
    suspects = target->members().suspects(target->members().cut_off_side(dialer, listener));
  }
  const bool refused = !run.refusal.empty();
  out_.wait(
      run.wait, finding.dial_failing, {from, to},
      {from, to,
       target != nullptr ? "to accept a connection on " + event.listener.text() : "to accept a connection",
       fmt::format("{}, {}", counted(run.syns, "SYN"), refused ? run.refusal : "no answer"), run.first,
       refused ? "Start the daemon on that host, or correct its address and port. A firewall can also refuse."
               : "Check that the host is up, and the filters and routes on the path to it.",
       std::move(suspects)});
}

}  // namespace fabscope::mesh
