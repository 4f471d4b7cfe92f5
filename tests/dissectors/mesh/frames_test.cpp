// Decoding and framing, against recorded frames wherever there are any.
#include <random>
#include <set>

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "dissectors/mesh/decode.h"
#include "dissectors/mesh/framing.h"
#include "rig.h"

namespace fabscope::test {
namespace {

using namespace mesh;

const std::vector<Seen>& recorded() {
  static const std::vector<Seen> frames = [] {
    std::vector<Seen> all;
    for (const char* name : {"mesh/all-types.pcap.gz", "mesh/job-vectors.pcap", "mesh/failures.pcap.gz"}) {
      Scenario scenario;
      scenario.feed_sample(name);
      all.insert(all.end(), scenario.finish().messages.begin(), scenario.messages.end());
    }
    return all;
  }();
  return frames;
}

/// The first recorded frame of this type that has this field.
const Seen& first(std::string_view type, const std::string& field = "type") {
  for (const Seen& seen : recorded()) {
    if (seen.line.starts_with(std::string(type) + ' ') && seen.fields.contains(field)) return seen;
  }
  throw std::out_of_range(std::string(type) + " with " + field);
}

const char* defect_of(const Buffer& frame, Layout layout = {}) {
  return decode(Payload::whole(frame), layout).defect;
}

TEST(MeshFrames, EveryRecordedFrameIsSoundAndEncodesToTheSameBytes) {
  std::set<Type> types;
  for (const Seen& seen : recorded()) {
    const Decoded frame = decode(Payload::whole(seen.bytes));
    ASSERT_EQ(frame.defect, nullptr) << seen.line;
    ASSERT_EQ(encoded(frame.body), seen.bytes) << seen.line;
    types.insert(frame.type);
  }
  EXPECT_EQ(types.size(), 32U);
}

TEST(MeshFrames, FieldsReachTheEndOfEveryRecordedFrame) {
  for (const Seen& seen : recorded()) {
    FieldTree tree;
    const Type type = decode(Payload::whole(seen.bytes), {}, &tree).type;
    std::size_t end = 0;
    for (const FieldNode& node : tree.nodes()) end = std::max(end, node.place.offset + node.place.length);
    const std::size_t line_feed = type == Type::state || type == Type::perf ? 1 : 0;
    const std::size_t text_length = type >= Type::job_avail ? 4 : 0;  // of an empty last text
    ASSERT_GE(end + line_feed + text_length, seen.bytes.size()) << seen.line;
  }
}

TEST(MeshFrames, RecordedValuesAreThoseThatTheMembersLogged) {
  EXPECT_EQ(first("JOIN").fields.at("version"), "12");
  EXPECT_EQ(first("JOIN").fields.at("systems"), "3");
  EXPECT_EQ(first("CTL").fields.at("command"), "load hashjob");
  EXPECT_EQ(first("STATE", "warps").fields.at("program"), "hello");
  EXPECT_EQ(first("STATE", "on_loss").fields.at("order"), "0,1,2");
  EXPECT_EQ(first("HELLO").fields.at("group_name"), "train");
  EXPECT_EQ(first("JOB_STATE", "item_ranges").fields.at("item_ranges"), "0-8");
  EXPECT_EQ(first("LEASE").fields.at("job"), "1.1");
  EXPECT_EQ(first("RESULT", "reason").fields.at("reason"), "task faulted");
  EXPECT_EQ(first("CTL_REPLY", "latency").fields.at("id"), first("CTL").fields.at("id"));
}

TEST(MeshFrames, NoCutOfARecordedFrameIsMalformed) {
  std::set<std::pair<std::uint8_t, std::size_t>> shapes;
  for (const Seen& seen : recorded()) {
    if (!shapes.emplace(seen.bytes[0], seen.bytes.size()).second) continue;
    for (std::size_t kept = 1; kept < std::min<std::size_t>(seen.bytes.size(), 700); ++kept) {
      const Buffer cut(seen.bytes.begin(), seen.bytes.begin() + static_cast<std::ptrdiff_t>(kept));
      FieldTree tree;
      ASSERT_STREQ(decode({cut, seen.bytes.size()}, {}, &tree).defect, nullptr)
          << seen.line << " cut at " << kept;
      for (const FieldNode& node : tree.nodes())
        ASSERT_LE(node.place.offset + node.place.length, kept) << seen.line;
    }
  }
}

TEST(MeshFrames, ALengthIsRefusedOnePastItsLimitBeforeAnyPayload) {
  struct Case {
    Type type;
    std::size_t offset;
    std::uint32_t limit;
  };
  for (const Case& each : std::initializer_list<Case>{{Type::beat, 73, 160},
                                                      {Type::state, 9, 1048576},
                                                      {Type::place, 69, 65536},
                                                      {Type::frame, 33, 65536},
                                                      {Type::input, 17, 256},
                                                      {Type::ctl, 5, 4096},
                                                      {Type::ctl_reply, 9, 65536},
                                                      {Type::image_req, 29, 64},
                                                      {Type::image, 25, 4194304},
                                                      {Type::perf, 1, 16384},
                                                      {Type::view, 21, 1048576},
                                                      {Type::result, 1, 8388608},
                                                      {Type::blob, 1, 1048640}}) {
    for (const std::uint32_t length : {each.limit, each.limit + 1, UINT32_MAX}) {
      Buffer head;
      ByteWriter(head, ByteOrder::little)
          .u8(static_cast<std::uint8_t>(each.type))
          .zeros(each.offset - 1)
          .u32(length);
      EXPECT_EQ(measure_frame(head).result == net::Framer::Measure::Result::invalid, length > each.limit)
          << each.limit;
    }
  }
}

TEST(MeshFrames, BadBodiesAreDefects) {
  const Buffer endless_list = from_hex("ffffffff");
  const Buffer unknown_op = from_hex("0c");
  const Buffer bad_utf8 = from_hex("02 0100000001000000 01000000 ff");
  for (const Body& body : std::initializer_list<Body>{
           Hello{.group = "Train"}, ViewRequest{}, State{1, "doc version 1\n"},
           State{1, "sched paused 0 autoreform 0 cordon -\n"},
           State{1, "doc version 1 term 1\nsched paused 0 autoreform 0 cordon 8\n"}, Perf{"t 1\nhello\n"},
           Placement{.program = "a", .mode = PlaceMode::split},
           Job{.type = Type::result, .lists = endless_list},
           Job{.type = Type::job_state, .lists = unknown_op}, Job{.type = Type::job_state, .lists = bad_utf8},
           Job{.type = Type::job_pull, .lists = unknown_op}, Job{.type = Type::job_have, .kind = 5},
           Blob{.type = Type::blob, .ok = false, .data = Payload::whole(unknown_op)}}) {
    EXPECT_NE(defect_of(encoded(body)), nullptr) << body.index();
  }
}

TEST(MeshFrames, OlderVersionsHaveShorterFrames) {
  EXPECT_EQ(measure_frame(encoded(Join{.version = 11})).length, 113U);
  const Buffer beat = encoded(Beat{.reason = "ok"});
  EXPECT_EQ(measure_frame(beat, 8).length, 79U);
  EXPECT_EQ(measure_frame(beat, 9).length, 83U);
  const Buffer blob_ack = from_hex("1e 24000000") + Buffer(36);
  EXPECT_EQ(defect_of(blob_ack, {10}), nullptr);
  EXPECT_NE(defect_of(blob_ack, {11}), nullptr);
}

TEST(MeshFrames, TheSearchFindsEveryRecordedBeatAndNothingElse) {
  for (const Seen& seen : recorded()) {
    const auto found = find_beat(seen.bytes);
    ASSERT_EQ(found.found, Type{seen.bytes[0]} == Type::beat) << seen.line;
    ASSERT_FALSE(find_beat(Bytes(seen.bytes).subspan(1)).found) << seen.line;
  }
}

/// The first frames of the all-types leader to one follower, and one of every other type.
std::vector<Buffer> one_stream() {
  std::vector<Buffer> frames;
  std::map<std::uint8_t, int> taken;
  for (const Seen& seen : recorded()) {
    const Type type{seen.bytes[0]};
    const bool names_sender = type == Type::join || type == Type::hello || type == Type::frame;
    if (names_sender && seen.fields.at("system") != "0") continue;
    if (seen.bytes.size() < 20'000 && taken[seen.bytes[0]]++ < (type == Type::join ? 1 : 2))
      frames.push_back(seen.bytes);
  }
  std::stable_partition(frames.begin(), frames.end(),
                        [](const Buffer& frame) { return Type{frame[0]} == Type::join; });
  return frames;
}

TEST(MeshStream, AnyCuttingOrderAndRepetitionGivesTheSameFrames) {
  const std::vector<Buffer> frames = one_stream();
  Buffer stream;
  for (const Buffer& frame : frames) stream = std::move(stream) + frame;

  EXPECT_TRUE(rc::check([&] {
    std::mt19937 random(*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>()));
    const std::size_t longest = *rc::gen::element<std::size_t>(40, 300, 1448, 60000);
    const std::size_t disorder = *rc::gen::inRange<std::size_t>(1, 12);
    Scenario scenario;
    TcpTalk link(scenario, endpoint("10.0.0.1", 40000), endpoint("10.0.0.2", 9000),
                 UINT32_MAX - static_cast<std::uint32_t>(random() % stream.size()));
    link.connect();

    std::vector<Buffer> segments;
    const auto cut = [&](std::size_t at) {
      const std::size_t length = std::min(1 + random() % longest, stream.size() - at);
      segments.push_back(
          link.segment_at(0, static_cast<std::uint32_t>(at), Bytes(stream).subspan(at, length)));
      return length;
    };
    for (std::size_t at = 0; at < stream.size(); at += cut(at)) {
      if (random() % 4 == 0) cut(at - std::min<std::size_t>(at, random() % longest));
    }
    for (std::size_t index = 0; index < segments.size(); index += 1 + random() % disorder) {
      std::swap(segments[index], segments[std::min(index + random() % disorder, segments.size() - 1)]);
    }
    for (const Buffer& segment : segments) scenario.feed(segment);

    constexpr std::size_t kHandshake = 3;
    std::vector<Buffer> got;
    for (const Seen& seen : scenario.finish().messages) {
      Buffer located;
      for (const Extent& extent : seen.extents) {
        ByteWriter(located, ByteOrder::big)
            .bytes(Bytes(segments[extent.packet.record() - 1 - kHandshake])
                       .subspan(extent.offset, extent.length));
      }
      RC_ASSERT_FALSE(located != seen.bytes);
      got.push_back(seen.bytes);
    }
    RC_ASSERT_FALSE(got != frames);
    RC_ASSERT_FALSE(scenario.finding("capture.gap").has_value());
  }));
}

TEST(MeshStream, AStartAnywhereLosesNothingFromTheNextBeatOn) {
  const Buffer beat = encoded(Beat{.term = 1, .up = 3});
  const Buffer period = beat + first("PERF").bytes + first("ROUND").bytes + first("COMMIT").bytes;
  const Buffer stream = period + period + period;
  for (std::size_t start = 1; start <= period.size(); start += 7) {
    Scenario scenario;
    TcpTalk(scenario, endpoint("10.0.0.1", 40000), endpoint("10.0.0.2", 9000))
        .send(0, Bytes(stream).subspan(start), 50);
    auto types = scenario.finish().types("mesh");
    ASSERT_EQ(types["BEAT"], 2U) << start;
    ASSERT_GE(types["COMMIT"], 2U) << start;
    ASSERT_EQ(scenario.alarms(), Ids()) << start;
  }
}

TEST(MeshStream, OneLookAlikeBeatDoesNotClaimAnUnknownPort) {
  const Buffer bytes = Buffer(100, 'x') + encoded(Beat{.term = 1, .up = 3}) + Buffer(100, 'x');
  for (const std::uint16_t port : std::initializer_list<std::uint16_t>{9000, 7701}) {
    Scenario scenario;
    TcpTalk(scenario, endpoint("10.0.0.1", 40000), endpoint("10.0.0.2", port)).send(0, bytes);
    EXPECT_EQ(scenario.finish().types("mesh").empty(), port == 9000);
  }
}

TEST(MeshStream, BulkBytesAreKeptOnlyForASinkThatWantsThem) {
  const Buffer memory(300'000, 7);
  for (const bool wanted : {true, false}) {
    Scenario scenario({}, {}, {.messages = true, .payloads = wanted});
    MeshRig(scenario).send(1, 2, View{.total = 300'000, .data = Payload::whole(memory)});
    EXPECT_EQ(scenario.messages.back().bytes.size() > memory.size(), wanted);
    EXPECT_EQ(scenario.types("mesh").at("VIEW"), 1U);
  }
}

TEST(MeshStream, NoSnapLengthInventsAFault) {
  for (const std::size_t snap_length : {70U, 80U, 96U, 128U, 150U, 200U, 256U, 600U}) {
    Scenario scenario;
    scenario.feed_sample("mesh/all-types.pcap.gz", snap_length);
    EXPECT_EQ(scenario.finish().alarms(), Ids()) << snap_length;
  }
}

}  // namespace
}  // namespace fabscope::test
