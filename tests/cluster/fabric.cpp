#include "fabric.h"

#include <cstdlib>
#include <set>

#include <gtest/gtest.h>

#include "capture/align/align.h"
#include "capture/dump_file.h"
#include "dissectors/rxd/encode.h"
#include "tests/support/frames.h"

namespace fabscope::test {

using rxd::Type;

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "fabscope-XXXXXX";
  path = mkdtemp(pattern.data());
}

ScratchFolder::~ScratchFolder() { std::filesystem::remove_all(path); }

Endpoint Fabric::end_of(int host) const {
  return endpoint((ipv6 ? "fd00::" : "10.0.0.") + std::to_string(host), 4000);
}

void Fabric::send(int from, int to, Type type, std::uint64_t seq, Seen seen) {
  const Buffer payload =
      type == Type::rts ? rxd::encode_source(end_of(from)) : Buffer(type == Type::msg ? 64 : 0, 7);
  rxd::Packet packet{
      .type = type, .flags = type == Type::msg ? rxd::kInline : std::uint16_t{0}, .peer = 1, .seq = seq};
  packet.window = rxd::kDefaultWindow;
  packet.rts_id = packet.cts_id = 1;
  packet.payload = Payload::whole(payload);
  Buffer encoded;
  rxd::encode(packet, encoded);
  carry(from, to, udp_frame(end_of(from), end_of(to), encoded, {.id = ++ip_id_}), seen);
}

void Fabric::carry(int from, int to, Buffer frame, Seen seen) {
  if (own_macs) {
    frame[5] = static_cast<std::uint8_t>(to);
    frame[11] = static_cast<std::uint8_t>(from);
  }

  const auto stamp = [&](int number) {
    Host& host = hosts[number];
    host.records.push_back({now + Skew{host.ahead, host.drift, kStart}.offset_at(now), frame});
  };
  if (seen != Seen::at_receiver) stamp(from);
  now += delay + 1us * (ip_id_ % 7);
  if (seen != Seen::at_sender) stamp(to);
  now += 5us;
}

void Fabric::connect(int from, int to) {
  send(from, to, Type::rts, 0);
  send(to, from, Type::cts, 0);
}

void Fabric::talk(int from, int to, int messages, Duration pause) {
  if (!next_seq_.contains({from, to})) connect(from, to);
  for (int count = 0; count < messages; ++count) {
    const std::uint64_t seq = take_seq(from, to);
    send(from, to, Type::msg, seq);
    send(to, from, Type::ack, seq + 1);
    now += pause;
  }
}

void Fabric::lose_one(int from, int to, Seen seen) {
  constexpr std::uint64_t kBehind = 4;
  const std::uint64_t lost = take_seq(from, to);
  send(from, to, Type::msg, lost, seen);
  for (std::uint64_t count = 0; count < kBehind; ++count) {
    send(from, to, Type::msg, take_seq(from, to));
    send(to, from, Type::ack, lost);
  }
  now += 1ms;
  for (std::uint64_t seq = lost; seq <= lost + kBehind; ++seq) {
    send(from, to, Type::msg, seq);
    send(to, from, Type::ack, seq + 1);
  }
}

void Fabric::stall(int from, int to, Seen seen) {
  const std::uint64_t seq = take_seq(from, to);
  for (Duration pause = 1ms; pause < 1s; pause *= 2) {
    send(from, to, Type::msg, seq, seen);
    now += pause;
  }
}

void Fabric::hang(int from, int to, const std::vector<Seen>& copies) {
  const std::uint64_t seq = take_seq(from, to);
  for (const Seen seen : copies) {
    send(from, to, Type::msg, seq, seen);
    now += 4s + 100us * (ip_id_ * ip_id_ % 11);
  }
}

void Fabric::chat(int from, int server) {
  carry(from, server, udp_frame(end_of(from), end_of(server), as_bytes("query"), {.id = ++ip_id_}),
        Seen::at_sender);
}

void Fabric::probe_by_arp(int from, int to) {
  for (const std::uint16_t operation : {std::uint16_t{1}, std::uint16_t{2}}) {
    Buffer arp;
    ByteWriter out(arp, ByteOrder::big);
    out.u16(1).u16(0x0800).u8(6).u8(4).u16(operation);
    for (const int host : {from, to})
      out.u32(0x02000000)
          .u16(static_cast<std::uint16_t>(host))
          .u32(static_cast<std::uint32_t>(end_of(host).low));
    carry(from, to, ethernet(0x0806, arp), Seen::at_both);
    std::swap(from, to);
  }
}

Summary Fabric::analyze(const std::vector<int>& order, bool align) const {
  const ScratchFolder folder;
  std::vector<std::string> files;
  for (const int number : order) {
    files.push_back(folder.path / fmt::format("{}-host{}.pcap", files.size(), number));
    const auto file = capture::DumpFile::create(files.back(), {}).value();
    for (const Record& record : hosts.at(number).records) {
      EXPECT_TRUE(file->write({Payload::whole(record.bytes), record.time, {}}));
    }
    EXPECT_TRUE(file->close());
  }
  return analyze_files(files, align);
}

Summary analyze_files(const std::vector<std::string>& files, bool align) {
  AnalyzerOptions options{.files = files};
  const auto source =
      (align ? capture::open_aligned(options) : capture::open_aligned_if_needed(options)).value();
  Sink nobody;
  Analyzer analyzer(nobody, options);
  for (auto batch = source->next(); batch.step != capture::Step::end; batch = source->next()) {
    capture::apply(batch, *source, analyzer);
  }
  analyzer.finish();
  return analyzer.summary();
}

std::vector<std::string> alarms_of(const Summary& summary) {
  std::set<std::string> ids;
  for (const Finding& finding : summary.findings) {
    if (finding.severity > Severity::note) ids.emplace(finding.kind->id);
  }
  return {ids.begin(), ids.end()};
}

double offset_of(const Summary& summary, std::size_t file) {
  return to_seconds(summary.capture.alignment->files.at(file).skew.offset);
}

std::vector<std::string> losses(const Summary& summary) {
  std::vector<std::string> rows;
  for (const Alignment::Path& path : summary.capture.alignment->paths) {
    rows.push_back(fmt::format("{}>{} {}/{}/{}", path.src.host, path.dst.host, path.lost, path.not_taken,
                               path.uncertain));
  }
  return rows;
}

}  // namespace fabscope::test
