#include "dissectors/mxoe/caller.h"

#include <fmt/core.h>

#include "dissectors/mxoe/fields.h"

namespace fabscope::mxoe {
namespace {

constexpr std::uint32_t kExcusableRefusals = 3;

}  // namespace

Caller::Caller(Site& site)
    : site_(site), timer_(site.shared.out.timers(), [this](Time now) { on_timer(now); }) {}

bool Caller::on_request(const Packet& request, PacketRef packet) {
  Shared& shared = site_.shared;
  const bool follows =
      request_ && request_->session == request.session && packet.time - request_->last < kResendsOver;
  const bool repeat = follows && request_->attempt == request.attempt && request_->expected == request.ack;
  if (!follows || request_->answered) {
    end_wait();
    request_ = Request{.first = packet, .last = packet.time, .session = request.session};
  }
  const bool new_round = packet.time - std::exchange(request_->last, packet.time) >= kSameMoment;
  request_->key = request.key;
  request_->expected = request.ack;
  request_->attempt = request.attempt;
  if (!new_round) return repeat;

  shared.readings.add(field.resend, ++request_->resends);
  shared.readings.add(field.original, request_->first.id);
  if (request_->resends >= shared.stuck_resends) {
    shared.out.wait(
        wait_, finding.connect_unanswered, site_.flow,
        {site_.flow.src, site_.flow.dst, "to answer its CONNECT",
         fmt::format("resent {}; no reply and no refusal", times(request_->resends)), request_->first});
    timer_.arm(packet.time + kResendsOver);
  }
  return repeat;
}

const Caller::Request* Caller::on_reply(const Packet& reply, PacketRef packet) {
  Shared& shared = site_.shared;
  const bool known = request_ && request_->session == reply.session;
  if (known) {
    request_->answered = true;
    shared.readings.add(field.request, request_->first.id);
  }
  end_wait();
  absence_.reset();
  refusals_ = 0;
  if (reply.status == kWrongKey) {
    shared.out.raise(finding.wrong_key, site_.flow, packet, [&] {
      return fmt::format("{} refused the key{} of {} (packet {})", site_.flow.dst.name,
                         known ? fmt::format(" {:#x}", request_->key) : "", site_.flow.src.name,
                         packet.id.record());
    });
  }
  return known ? &*request_ : nullptr;
}

void Caller::on_nack(const Packet& nack, PacketRef packet, bool excusable) {
  const bool of_connect = connecting() && nack.type == Type::nack_lib && nack.seq == 0;
  if (of_connect) {
    request_->answered = true;
    end_wait();
  }
  if (nack.nack == Nack::bad_session) {
    return site_.shared.out.raise(finding.peer_restart, site_.flow, packet, [&] {
      return fmt::format("{} has restarted: it refused a packet that {} sent to its old session (packet {})",
                         site_.flow.dst.name, site_.flow.src.name, packet.id.record());
    });
  }
  if (nack.nack == Nack::bad_window) return;
  if (of_connect && !absence_) {
    absence_ = {packet, nack.nack};
    timer_.arm(packet.time + kStartUp);
  }
  const bool normal =
      nack.nack == Nack::endpoint_closed && (of_connect || (excusable && ++refusals_ <= kExcusableRefusals));
  raise_not_running(nack.nack, packet, normal ? Severity::note : Severity::warning);
}

void Caller::raise_not_running(Nack reason, PacketRef packet, Severity severity) {
  const auto evidence = [&] {
    return fmt::format("{} cannot reach {}: {} (packet {})", site_.flow.src.name, site_.flow.dst.name,
                       reason == Nack::bad_endpoint ? "the index is beyond that driver's limit"
                                                    : "no process has that endpoint open",
                       packet.id.record());
  };
  site_.shared.out.raise(finding.peer_not_running, site_.flow, packet, evidence, severity);
}

void Caller::report_absence() {
  const auto absence = std::exchange(absence_, {});
  if (absence && absence->reason == Nack::endpoint_closed) {
    raise_not_running(absence->reason, absence->since, Severity::warning);
  }
}

void Caller::on_timer(Time now) {
  if (absence_ && now >= absence_->since.time + kStartUp) report_absence();
  if (waiting() && now >= request_->last + kResendsOver) end_wait();
  if (absence_) timer_.arm(absence_->since.time + kStartUp);
  if (waiting()) timer_.arm(request_->last + kResendsOver);
}

}  // namespace fabscope::mxoe
