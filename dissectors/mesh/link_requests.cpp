// Requests and their replies on one link: latency, refusals, and replies that never come.
#include <fmt/core.h>

#include "dissectors/mesh/fields.h"
#include "dissectors/mesh/link.h"

namespace fabscope::mesh {
namespace {

/// For requests that the protocol repeats or gives no deadline.
constexpr Duration kForgottenAfter = 60s;

std::string_view name_of_request(const Exchange::Key& key) {
  return name_of(kTypeNames, static_cast<std::uint8_t>(std::get<Type>(key)));
}

}  // namespace

void Link::pair(Side side, const Decoded& frame, PacketRef packet) {
  const std::optional<Exchange> exchange = exchange_of(frame, patience_.dead);
  std::string about;
  if (exchange && !exchange->answers && !ended_ && connection().ends[other(side)].seen()) {
    Requests& own = directions_[side].requests;
    // Acknowledgements of the job table are cumulative and leases many, so those give way silently.
    auto& unasked = directions_[other(side)].unasked;
    if (const auto early = std::ranges::find(unasked, exchange->key); early != unasked.end()) {
      *early = {};
    } else if (exchange->deadline || own.size() < limit.requests.cap / 2) {
      // If it was held behind a hole, its reply may have passed meanwhile, or have fallen in a gap.
      const Direction& replier = directions_[other(side)];
      const bool overtaken = replier.in_doubt || replier.last_frame.time > packet.time;
      own.open(exchange->key, packet,
               {exchange->key, overtaken ? std::nullopt : exchange->deadline,
                std::string(exchange->about.substr(0, 256))});
    }
  } else if (exchange && exchange->answers) {
    Direction& asker = directions_[other(side)];
    if (auto request = asker.requests.close(exchange->key)) {
      const Duration taken = std::max(packet.time - request->packet.time, 0ns);
      (exchange->at_once ? asker.flow.round_trip : asker.flow.latency).record(taken);
      readings_.add(field.request, request->packet.id);
      readings_.add_reverse(exchange->at_once ? field.round_trip : field.latency, taken);
      if (out_.needs().operations) {
        Operation operation = operation_of(other(side), *request);
        operation.end = request->packet.time + taken;
        out_.publish(operation);
      }
      about = std::move(request->details.about);
    } else {
      auto& unasked = directions_[side].unasked;
      unasked = {exchange->key, unasked[0]};
    }
  }
  note_refusal(side, frame, packet, about);
  note_job_trouble(side, frame, packet);
}

Operation Link::operation_of(Side side, const Requests::Request& request) const {
  return {.flow = directions_[side].flow.id,
          .kind = name_of_request(request.details.key),
          .start = request.packet,
          .detail = escaped(request.details.about)};
}

void Link::note_refusal(Side side, const Decoded& frame, PacketRef packet, std::string_view about) {
  const auto refuse = [&](const FindingKind& kind, std::string_view what, std::string_view reason,
                          std::optional<Severity> severity = {}) {
    const auto evidence = [&] {
      return fmt::format("{} refused {} {}{}: {} (packet {})", party(side).name, party(other(side)).name,
                         what, about.empty() ? "" : " " + quotation(about), quotation(reason),
                         packet.id.record());
    };
    out_.raise(kind, directions_[side].flow, packet, evidence, severity);
  };
  if (const auto* reply = std::get_if<CtlReply>(&frame.body); reply != nullptr && !reply->ok) {
    refuse(finding.ctl_refused, "the command", reply->text);
  } else if (const auto* image = std::get_if<Image>(&frame.body); image != nullptr && !image->ok) {
    refuse(finding.image_refused, "the image", image->manifest);
  } else if (const auto* view = std::get_if<View>(&frame.body); view != nullptr && !view->ok) {
    const std::string_view reason = as_text(view->data.captured);
    const bool retried = reason.find("not yet committed") != std::string_view::npos;
    refuse(finding.view_refused, "the view", reason, retried ? Severity::note : Severity::warning);
  } else if (const auto* place = std::get_if<Placement>(&frame.body);
             place != nullptr && place->op == PlaceOp::fail) {
    const bool owed = directions_[side].requests.close(placement_key(*place)).has_value();
    const auto evidence = [&] {
      return fmt::format("{} gave up placing {}{}: {} (packet {})", party(side).name, escaped(place->program),
                         owed ? fmt::format(", as {} did not answer", party(other(side)).name) : "",
                         quotation(as_text(place->data.captured)), packet.id.record());
    };
    out_.raise(finding.placement_failed, directions_[side].flow, packet, evidence,
               owed ? Severity::error : Severity::warning);
  }
}

void Link::note_job_trouble(Side side, const Decoded& frame, PacketRef packet) {
  const auto raise = [&](const FindingKind& kind, const std::string& what) {
    out_.raise(kind, directions_[side].flow, packet,
               [&] { return fmt::format("{} {} (packet {})", party(side).name, what, packet.id.record()); });
  };
  if (const auto* job = std::get_if<Job>(&frame.body)) {
    if (job->gap)
      raise(finding.job_gap, fmt::format("lacks part of the job table after entry {}", job->entry));
    if (job->failures == 0) return;
    raise(finding.job_item_failed, fmt::format("failed item {} of job {}: {}", job->failed_item,
                                               job_text(job->job), quotation(job->failure)));
  } else if (const auto* blob = std::get_if<Blob>(&frame.body); blob != nullptr && !blob->ok) {
    const bool sought = blob->type == Type::blob;
    raise(sought ? finding.blob_not_found : finding.blob_refused,
          fmt::format("{} blob {}", sought ? "does not have" : "did not store", blob_text(blob->hash)));
  }
}

void Link::review_requests(Side side) {
  Direction& direction = directions_[side];
  if (direction.requests.empty()) return;
  const Direction& replier = directions_[other(side)];
  std::vector<Exchange::Key> overdue;
  for (const Requests::Request* request : direction.requests.in_order()) {
    const Asked& asked = request->details;
    // A PLACE's failure comes just after its deadline, and is the better evidence. A reply may be under way.
    const Time due = request->packet.time + asked.deadline.value_or(kForgottenAfter) + patience_.suspect;
    if (replier.last_frame.time < due || replier.in_doubt) continue;
    overdue.push_back(asked.key);
    // The STATE of a deposed leader is ignored on purpose.
    const bool ignored = std::get<Type>(asked.key) == Type::state && replier.term > std::get<1>(asked.key);
    if (!asked.deadline || ignored) continue;
    out_.raise(finding.request_unanswered, direction.flow, request->packet, [&] {
      return fmt::format("{} did not answer the {}{} of {} within {} (packet {})", party(other(side)).name,
                         name_of_request(asked.key), asked.about.empty() ? "" : " " + quotation(asked.about),
                         party(side).name, duration_text(*asked.deadline), request->packet.id.record());
    });
  }
  for (const Exchange::Key& key : overdue) direction.requests.close(key);
}

}  // namespace fabscope::mesh
