#include "tests/dissectors/mxoe/mx_pair.h"

#include "dissectors/mxoe/encode.h"
#include "tests/support/frames.h"

namespace fabscope::test {

using mxoe::Type;

namespace {
constexpr std::uint32_t kHandle = 0x23;
constexpr mxoe::Window kWindow{0, 23};
}  // namespace

Buffer pattern(std::size_t length) {
  Buffer bytes(length);
  for (std::size_t at = 0; at < length; ++at) bytes[at] = static_cast<std::uint8_t>(at + at / 251);
  return bytes;
}

Buffer MxPair::frame(Side from, mxoe::Packet packet) const {
  const Host& host = hosts[from];
  if (packet.session == 0) packet.session = hosts[other(from)].session;
  packet.build = host.build;
  Buffer bytes;
  mxoe::encode(packet, bytes, host.order);
  return ethernet(mxoe::kEthertype, bytes, host.mac, hosts[other(from)].mac);
}

Buffer MxPair::sequenced(Side from, mxoe::Packet packet) {
  Host& host = hosts[from];
  packet.seq = host.next;
  packet.ack = host.expects;
  host.next = static_cast<std::uint16_t>(mxoe::Numbers::wrap(host.next + 1U));
  return frame(from, packet);
}

Frames MxPair::message(Side from, std::uint64_t match, Bytes data) {
  Host& host = hosts[from];
  const std::uint16_t number = host.next;
  mxoe::Packet packet{.type = mxoe::type_for(data.size()), .match = match};
  packet.length = static_cast<std::uint32_t>(data.size());
  Frames frames;
  for (std::size_t at = 0; at < data.size() || frames.empty(); at += host.fragment_size, ++packet.fragment) {
    host.next = number;
    packet.payload = Payload::whole(data).from(at).first(host.fragment_size);
    frames.push_back(sequenced(from, packet));
  }
  return frames;
}

Buffer MxPair::request(Side from, std::uint32_t key) const {
  return frame(
      from, {.type = Type::connect, .ack = hosts[from].expects, .session = hosts[from].session, .key = key});
}

Buffer MxPair::reply(Side from, std::uint8_t status) const {
  return frame(from, {.type = Type::connect,
                      .ack = hosts[from].expects,
                      .reply_session = hosts[from].session,
                      .is_reply = true,
                      .status = status});
}

Buffer MxPair::liback(Side from) {
  return frame(from, {.type = Type::truc, .ack = hosts[from].expects, .acknum = ++hosts[from].acknum});
}

Buffer MxPair::nack(Side from, mxoe::Nack reason, std::uint16_t seq) const {
  return frame(from, {.type = Type::nack_lib, .seq = seq, .nack = reason});
}

Buffer MxPair::rndv(Side owner, std::uint64_t match, std::uint32_t length) {
  return sequenced(owner, {.type = Type::rndv, .match = match, .length = length, .window = kWindow});
}

Buffer MxPair::pull(Side owner, std::uint32_t length) const {
  return frame(other(owner), {.type = Type::pull,
                              .length = length,
                              .window = kWindow,
                              .handle = kHandle,
                              .magic = mxoe::kPullMagic,
                              .block_length = length});
}

Frames MxPair::replies(Side owner, Bytes data, std::size_t each) const {
  Frames frames;
  for (std::size_t at = 0; at < data.size(); at += each) {
    frames.push_back(frame(owner, {.type = Type::pull_reply,
                                   .fragment = static_cast<std::uint8_t>(frames.size()),
                                   .handle = kHandle,
                                   .magic = mxoe::kPullMagic,
                                   .offset = static_cast<std::uint32_t>(at),
                                   .payload = Payload::whole(data).from(at).first(each)}));
  }
  return frames;
}

Buffer MxPair::notify(Side owner, std::uint32_t length) {
  receive(other(owner));
  return sequenced(other(owner), {.type = Type::notify, .length = length, .window = kWindow});
}

void MxPair::connect(std::uint32_t key) { show({request(kA, key), reply(kB), request(kB, key), reply(kA)}); }

Frames MxPair::show(const Frames& frames) {
  for (const Buffer& bytes : frames) feed(bytes);
  return frames;
}

void MxPair::resend(const Frames& frames, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    wait(500ms);
    show(frames);
  }
}

void MxPair::acknowledge(Side side) {
  receive(side);
  feed(liback(side));
}

void MxPair::restart(Side side) {
  ++hosts[side].session;
  for (Host& host : hosts) {
    host.next = host.expects = 1;
    host.acknum = 0;
  }
}

std::string MxPair::evidence(std::string_view id) const { return finding(id).value().evidence; }

}  // namespace fabscope::test
