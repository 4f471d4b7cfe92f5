#include "dissectors/lnet/pending_requests.h"

#include "dissectors/lnet/summarize.h"

namespace fabscope::lnet {

void PendingRequests::on_request(const Header& request, PacketRef packet) {
  const std::uint32_t size = request.type == Type::get ? request.length : request.payload_length;
  open_.open(request.handle, packet, {request.type, size, request.portal, request.match_bits});
}

std::optional<PacketRef> PendingRequests::on_answer(const Header& answer, Time time) {
  auto request = open_.close(answer.handle);
  if (!request) return std::nullopt;
  request->details.size = answer.type == Type::reply ? answer.payload_length : answer.length;
  flow_.latency.record(time - request->packet.time);
  if (out_.needs().operations) {
    Operation operation = operation_of(*request);
    operation.end = time;
    out_.publish(operation);
  }
  return request->packet;
}

Operation PendingRequests::operation_of(const Table::Request& request) const {
  return {.flow = flow_.id,
          .kind = request.details.type == Type::get ? "LNet GET" : "LNet PUT",
          .start = request.packet,
          .size = request.details.size,
          .tag = request.details.match_bits};
}

void PendingRequests::report(Report& report) const {
  for (const Table::Request* request : open_.in_order()) {
    Operation operation = operation_of(*request);
    operation.detail = portal_text(request->details.portal) +
                       (request->details.type == Type::get ? ", no REPLY yet" : ", no ACK yet");
    report.open_operation(std::move(operation));
  }
}

}  // namespace fabscope::lnet
