#include "script.h"

#include <sstream>

#include "dissectors/rxd/encode.h"
#include "tests/support/frames.h"

namespace fabscope::test {
namespace {

using rxd::Type;

Endpoint side(bool b) { return b ? endpoint("10.0.0.2", 20400) : endpoint("10.0.0.1", 41000); }

/// Cuts off and returns the number behind `separator`.
std::optional<std::uint64_t> take_suffix(std::string& word, char separator) {
  const std::size_t at = word.find(separator);
  if (at == std::string::npos) return std::nullopt;
  const std::uint64_t number = std::stoull(word.substr(at + 1));
  word.resize(at);
  return number;
}

}  // namespace

void Script::send(bool from_b, rxd::Packet packet, const Buffer& payload) {
  packet.version = version;
  packet.payload = Payload::whole(payload);
  Buffer bytes;
  rxd::encode(packet, bytes);
  feed(udp_frame(side(from_b), side(!from_b), bytes));
}

void Script::send_numbered(bool from_b, char kind, std::uint64_t seq, std::optional<std::uint64_t> argument) {
  rxd::Packet packet{.peer = 1, .seq = seq, .segments = argument.value_or(0), .region = {0x100, 64, 0xbad}};
  packet.size = packet.segments * 1400;
  std::size_t length = 64;
  switch (kind) {
    case 'a':
      return send(from_b, {.type = Type::ack,
                           .peer = 1,
                           .seq = seq,
                           .window = static_cast<std::uint32_t>(argument.value_or(window))});
    case 'M':
      packet.flags = argument ? 0 : rxd::kInline;
      if (argument) transfer_start_[from_b] = seq;
      if (argument) length = 1432;
      break;
    case 'W':
      packet.type = Type::write;
      packet.flags = rxd::kInline;
      break;
    case 'R':
      packet.type = Type::read_req;
      length = 0;
      break;
    case 'F': packet.type = Type::atomic_fetch; break;
    case 'D':
    case 'd':
      packet.type = Type::data;
      packet.segment = seq - transfer_start_[from_b] - 1;
      if (kind == 'D') length = 1440;
      break;
    case 'r':
      packet.type = Type::data_read;
      packet.segment = seq;
      break;
    default: throw std::invalid_argument(std::string("no such word: ") + kind);
  }
  send(from_b, packet, Buffer(length, 0x55));
}

void Script::play_word(std::string word) {
  if (word[0] == '+') return wait(std::chrono::milliseconds(std::stoi(word)));
  const bool from_b = word[0] == '<';
  if (from_b) word.erase(0, 1);
  if (word.starts_with("RTS")) {
    const Endpoint source = word == "RTS/any" ? endpoint("0.0.0.0", 41000) : side(from_b);
    return send(from_b, {.type = Type::rts, .rts_id = word == "RTS/ping" ? rxd::kPingId : 1},
                rxd::encode_source(source));
  }
  if (word == "CTS") return send(from_b, {.type = Type::cts, .rts_id = 1, .cts_id = 1});
  if (word.starts_with("ICMP")) {
    const Buffer offender = udp_frame(side(false), side(true), Buffer(32));
    return feed(unreachable_frame(side(true), side(false), word == "ICMP" ? 3 : 4, offender));
  }
  const std::optional<std::uint64_t> argument = take_suffix(word, '/');
  const std::optional<std::uint64_t> last = take_suffix(word, '-');
  const std::uint64_t first = std::stoull(word.substr(1));
  for (std::uint64_t seq = first; seq <= last.value_or(first); ++seq) {
    send_numbered(from_b, word[0], seq, argument);
  }
}

Script& Script::play(const std::string& words) {
  std::istringstream in(words);
  for (std::string word; in >> word;) {
    for (auto copies = take_suffix(word, 'x').value_or(1); copies > 0; --copies) play_word(word);
  }
  return *this;
}

Script& Script::retry(const std::string& words, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    wait(std::min<Duration>(1ms * (1 << round), 4s));
    play(words);
  }
  return *this;
}

}  // namespace fabscope::test
