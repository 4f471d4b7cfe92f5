// Reads the listener's JOIN and sends nothing: a JOIN under a member's id would evict that member.
#include "dissectors/mesh/decode.h"
#include "dissectors/mesh/framing.h"
#include "probe/base/error.h"
#include "probe/ping/pingers.h"

namespace fabscope::probe {
namespace {

Reply classify_join(const mesh::Join& join, Duration round_trip) {
  Reply reply{Outcome::answers,
              {},
              round_trip,
              std::to_string(join.version),
              fmt::format("system {} of {}", join.system, join.systems)};
  if (!join.host.empty()) *reply.identity += fmt::format(" on {} ({}, {})", join.host, join.arch, join.gpu);
  if (join.version != mesh::kVersion) {
    reply.outcome = Outcome::wrong_version;
    reply.detail = fmt::format("it cannot link with members of version {}", mesh::kVersion);
  }
  return reply;
}

Reply ping_member(const Address& target, const PingOptions& options) {
  const Instant start = now();
  const Instant deadline = start + options.timeout;
  Socket socket = Socket::tcp_for(target, options.bind);
  Io io = socket.connect(target, deadline);
  if (io == Io::refused) return {Outcome::refused, "nothing listens on that port, as is normal on system 0"};
  if (io != Io::done) return Reply::of(io, "the host is down, or a filter drops the connection");

  Buffer frame;
  io = socket.receive_until(frame, mesh::kJoinPrefix, deadline);
  const Duration round_trip = now() - start;
  if (frame.empty())
    return Reply::of(io, "the kernel accepts, but no JOIN comes: a frozen daemon, or another service");
  const auto prefix = mesh::believable_join(frame);
  if (!prefix) return {Outcome::foreign, "what it sends is no JOIN, so this is another service", round_trip};

  // All of it is read, so that closing sends a FIN and no RST.
  const std::size_t length = mesh::measure_frame(frame, prefix->version).length;
  if (socket.receive_until(frame, length, deadline) != Io::done) return classify_join(*prefix, round_trip);
  const mesh::Decoded decoded = mesh::decode(Payload::whole(frame), {prefix->version});
  const auto* whole = std::get_if<mesh::Join>(&decoded.body);
  return classify_join(whole != nullptr ? *whole : *prefix, round_trip);
}

PingOnce prepare_mesh(const PingOptions& options) {
  return [options, target = Address::parse(options.target, mesh::kDefaultPort)] {
    return ping_member(target, options);
  };
}

}  // namespace

const Pinger kMeshPinger{"mesh", "HOST[:PORT]", "Read a mesh daemon's JOIN, and send nothing", prepare_mesh};

}  // namespace fabscope::probe
