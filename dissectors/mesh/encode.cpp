#include "dissectors/mesh/encode.h"

namespace fabscope::mesh {
namespace {

template <typename T>
std::uint32_t word(T value) {
  return static_cast<std::uint32_t>(value);
}

class Encoder {
 public:
  explicit Encoder(Buffer& buffer) : out_(buffer, ByteOrder::little) {}

  void operator()(std::monostate) {}
  void operator()(const Join& join) {
    begin(Type::join).u32(join.system).u32(join.version).u32(join.systems).u32(join.compute_capability);
    out_.u32(join.sms).u32(join.sms_total).u32(join.blocks_per_sm).u32(join.backend);
    terminated(join.gpu, 32);
    terminated(join.arch, 16);
    terminated(join.host, 32);
    if (join.version >= kFirstWithGpuLimits) out_.u32(join.max_threads).u32(join.max_shared);
  }
  void operator()(const Beat& beat) {
    begin(Type::beat).u64(beat.term).u32(word(beat.leads)).u32(beat.leader);
    document(beat.committed);
    document(beat.accepted).u64(beat.applied).u32(word(beat.status)).u32(beat.up);
    out_.u32(beat.group_epoch).u32(word(beat.group_state));
    sized(as_bytes(beat.reason)).u32(word(beat.outcomes.size() / kOutcomeLength)).bytes(beat.outcomes);
  }
  void operator()(const VoteRequest& request) {
    begin(Type::vote_req).u32(word(request.pre)).u64(request.term);
    document(request.accepted);
  }
  void operator()(const Vote& vote) {
    begin(Type::vote).u32(word(vote.pre)).u64(vote.term).u32(word(vote.granted));
  }
  void operator()(const State& state) {
    begin(Type::state).u64(state.term);
    sized(as_bytes(state.text));
  }
  void operator()(const StateAck& ack) {
    begin(Type::state_ack).u64(ack.term);
    document(ack.document);
  }
  void operator()(const Commit& commit) {
    begin(Type::commit).u64(commit.term);
    document(commit.document);
  }
  void operator()(const Hello& hello) {
    begin(Type::hello).u32(hello.system).u32(hello.version).padded_text(hello.group, kNameLength);
    out_.u32(hello.epoch).u32(hello.cycle).u32(hello.members).u64(hello.order).u64(hello.hash);
  }
  void operator()(const Round& round) {
    begin(Type::round)
        .u32(round.epoch)
        .u32(round.cycle)
        .u64(round.counter)
        .padded_text(as_text(round.slots), 64);
  }
  void operator()(const Placement& place) {
    begin(Type::place).u32(word(place.op)).u32(place.id).padded_text(place.program, kNameLength);
    out_.u32(word(place.mode)).u32(place.system);
    for (std::size_t part = 0; part < 32; ++part)
      out_.u8(part < place.parts.size() ? place.parts[part] : kUnused);
    out_.u32(place.aux);
    sized(place.data.captured);
  }
  void operator()(const Rendering& frame) {
    begin(Type::frame)
        .padded_text(frame.program, kNameLength)
        .u32(frame.number)
        .u32(frame.parts)
        .u32(frame.system);
    out_.u32(word(frame.state.captured.size())).u32(word(frame.data.captured.size()));
    out_.bytes(frame.state.captured).bytes(frame.data.captured);
  }
  void operator()(const Input& input) {
    begin(Type::input).padded_text(input.program, kNameLength);
    sized(input.data.captured);
  }
  void operator()(const LoadReport& load) {
    begin(Type::loadrep).f32(load.share).f32(load.share10).f32(load.max_gap_us);
    out_.f32(load.cpu).f32(load.cpu_big).f32(load.cpu_little).f32(load.psi_cpu).f32(load.psi_mem);
    out_.f32(load.meshd_cpu).u32(load.mem_avail_mb).u32(load.mem_total_mb).u32(load.disk_free_mb);
    out_.u16(load.cpus_big).u16(load.cpus_little).u32(load.flags);
  }
  void operator()(const Ctl& ctl) {
    begin(Type::ctl).u32(ctl.id);
    sized(as_bytes(ctl.line));
  }
  void operator()(const CtlReply& reply) {
    begin(Type::ctl_reply).u32(reply.id).u32(word(reply.ok));
    sized(as_bytes(reply.text));
  }
  void operator()(const ImageRequest& request) {
    begin(Type::image_req).u32(request.id).padded_text(request.program, kNameLength).u64(request.hash);
    sized(as_bytes(request.dir));
  }
  void operator()(const Image& image) {
    begin(Type::image).u32(image.id).u64(image.hash).u32(word(image.ok)).u32(word(image.dir.size()));
    out_.u32(word(image.manifest.size())).u32(word(image.code.captured.size()));
    out_.text(image.dir).text(image.manifest).bytes(image.code.captured);
  }
  void operator()(const Perf& perf) {
    begin(Type::perf);
    sized(as_bytes(perf.text));
  }
  void operator()(const ViewRequest& request) {
    begin(Type::view_req).u32(request.id).padded_text(request.program, kNameLength).u64(request.hash);
  }
  void operator()(const View& view) {
    begin(Type::view).u32(view.id).u32(word(view.ok)).u32(view.abi).u32(view.total).u32(view.offset);
    sized(view.data.captured);
  }
  void operator()(const Job& job) {
    const std::size_t body = begin(job.type).u32(0).size();
    out_.u64(job.lid);
    if (job.type == Type::job_state) out_.u32(job.kind).u64(job.entry).u64(job.committed).u32(job.seq);
    if (job.type == Type::job_ack) out_.u64(job.entry).u32(word(job.gap));
    if (job.type == Type::job_have) out_.u32(job.kind).u32(job.seq).u64(job.source).u64(job.entry);
    if (job.type == Type::lease_cut) out_.u64(job.lease).u64(job.cut);
    if (job.type == Type::lease) {
      out_.u64(job.lease).u64(job.job);
      sized(as_bytes(job.program)).u32(job.op);
    }
    out_.bytes(job.lists).patch(body - 4, word(out_.size() - body));
  }
  void operator()(const Blob& blob) {
    const std::size_t body = begin(blob.type).u32(0).size();
    out_.padded_text(as_text(blob.hash), 32);
    if (blob.type == Type::blob_ack || blob.type == Type::blob) out_.u32(word(blob.ok));
    if (blob.type != Type::blob) out_.u64(blob.job);
    if (blob.type == Type::blob_put) out_.u32(word(blob.data.captured.size()));
    out_.bytes(blob.data.captured).patch(body - 4, word(out_.size() - body));
  }

 private:
  ByteWriter& begin(Type type) { return out_.u8(static_cast<std::uint8_t>(type)); }
  ByteWriter& document(DocumentId id) { return out_.u64(id.term).u64(id.version); }
  ByteWriter& sized(Bytes bytes) { return out_.u32(word(bytes.size())).bytes(bytes); }
  void terminated(std::string_view text, std::size_t slot) { out_.padded_text(text, slot - 1).u8(0); }

  ByteWriter out_;
};

}  // namespace

void encode(const Body& body, Buffer& out) { std::visit(Encoder(out), body); }

void encode_outcome(const Outcome& outcome, Buffer& out) {
  ByteWriter writer(out, ByteOrder::little);
  writer.padded_text(outcome.program, kNameLength)
      .u64(outcome.version)
      .u32(word(outcome.ok))
      .u32(outcome.gap_us);
}

}  // namespace fabscope::mesh
