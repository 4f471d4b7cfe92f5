// The bodies of the job and blob frames. Missing or left-over bytes make one invalid.
#include "dissectors/core/base/utf8.h"
#include "dissectors/mesh/fields.h"
#include "dissectors/mesh/parser.h"
#include "dissectors/mesh/texts.h"

namespace fabscope::mesh {
namespace {

enum class JobOp : std::uint8_t {
  submit = 1,
  cancel,
  done,
  done_run,
  fail,
  fails,
  dupes,
  finish,
  forget,
  fold,
  tone
};

constexpr std::size_t kHashLength = 32;
constexpr std::uint32_t kResultFailed = 1;

class JobParser {
 public:
  JobParser(Parser& in, Job& job) : in_(in), job_(job) {}

  void parse() {
    const std::size_t start = in_.offset();
    job_.lid = in_.u64(field.lid);
    in_.derived(field.term, start, term_of_leadership(job_.lid));
    fixed_fields();
    in_.end_of_headers();
    job_.lists = in_.rest().captured;
    lists();
  }

 private:
  void fixed_fields() {
    switch (job_.type) {
      case Type::job_state:
        job_.kind = in_.u32(field.state_kind);
        job_.entry = in_.u64(field.entry);
        job_.committed = in_.u64(field.committed_entry);
        job_.seq = in_.u32(field.seq);
        return;
      case Type::job_ack:
        job_.entry = in_.u64(field.entry);
        job_.gap = in_.boolean(field.gap);
        return;
      case Type::job_have:
        job_.kind = in_.u32(field.have_kind);
        in_.require(job_.kind >= 1 && JobHaveKind{job_.kind} <= JobHaveKind::end, "its kind is unknown");
        job_.seq = in_.u32(field.seq);
        job_.source = in_.u64(field.source_lid);
        job_.entry = in_.u64(field.entry);
        return;
      case Type::lease:
        job_.lease = in_.u64(field.lease);
        job_.job = job_id();
        job_.program = string(field.program);
        job_.op = in_.u32(field.task_op);
        return;
      case Type::lease_cut:
        job_.lease = in_.u64(field.lease);
        job_.cut = in_.u64(field.cut);
        return;
      default: return;
    }
  }

  void lists() {
    switch (job_.type) {
      case Type::job_avail:
        job_.items = list(field.executor, [this] {
          string(field.program);
          in_.u32(field.exec);
          in_.u32(field.capacity);
        });
        return held();
      case Type::job_state: return ops();
      case Type::job_have: return JobHaveKind{job_.kind} == JobHaveKind::end ? held() : ops();
      case Type::lease:
        list(field.setup, [this] {
          in_.u32(field.task_op);
          in_.u32(field.task_arg);
        });
        job_.items = ranges();
        return;
      case Type::result: job_.items = list(field.item_result, [this] { result(); }); return;
      default: return;
    }
  }

  /// Every item takes bytes, so a huge count ends with the body.
  template <typename Item>
  std::uint32_t list(const Field& group, Item item) {
    const std::uint32_t count = in_.u32(field.count);
    for (std::uint32_t index = 0; index < count && in_.ok() && !in_.rejected(); ++index) {
      in_.open(group);
      item();
      in_.close();
    }
    return count;
  }

  std::string_view string(const Field& which) {
    const std::string_view text = in_.text(in_.u32(), which);
    in_.require(is_utf8(text), "a text in it is not UTF-8");
    return text;
  }

  std::uint64_t job_id() {
    const std::size_t start = in_.offset();
    const std::uint64_t id = in_.u64();
    if (in_.tree() != nullptr && in_.ok()) in_.derived_text(field.job, start, job_text(id));
    return id;
  }

  std::uint32_t ranges() {
    return list(field.range, [this] {
      in_.u64(field.start);
      in_.u64(field.end);
    });
  }

  void held() {
    list(field.held, [this] {
      in_.u64(field.lease);
      job_id();
      string(field.program);
      ranges();
    });
  }

  void blob_reference() {
    if (in_.version() < kFirstWithBlobs) return;
    const std::uint8_t present = in_.u8(field.has_blob);
    in_.require(present <= 1, "a blob reference has an unknown tag");
    if (present != 1) return;
    in_.take(kHashLength, field.sha256);
    in_.u32(field.blob_length);
    in_.u32(field.holders);
  }

  void result() {
    const std::uint64_t lease = in_.u64(field.lease);
    if (job_.lease == 0) job_.lease = lease;
    const std::uint64_t job = job_id();
    const std::uint64_t item = in_.u64(field.item);
    const bool failed = in_.u32(field.item_status) == kResultFailed;
    in_.u32(field.result);
    const std::uint32_t length = in_.u32();
    const std::string_view reason = failed ? in_.text(length, field.reason) : std::string_view();
    if (!failed) in_.take(length, field.output);
    if (failed && job_.failures++ == 0) {
      job_.job = job;
      job_.failed_item = item;
      job_.failure = reason;
    }
    blob_reference();
  }

  void ops() {
    for (; in_.has(1) && !in_.rejected(); ++job_.items) {
      in_.open(field.op);
      const std::uint8_t tag = in_.u8(field.op_kind);
      op(JobOp{tag});
      in_.close(name_of(kJobOpNames, tag));
    }
  }

  void op(JobOp kind) {
    if (kind < JobOp::submit || kind > JobOp::tone) return in_.reject("an op in it is unknown");
    if (kind == JobOp::submit) {
      const TextRun spec = read_text(in_, in_.u32());
      return in_.require(parse_job_spec(spec), "a job in it is not a job specification");
    }
    job_id();
    switch (kind) {
      case JobOp::cancel: string(field.reason); return;
      case JobOp::done:
        in_.u64(field.item);
        in_.u64(field.lease);
        in_.u32(field.system);
        in_.u32(field.result);
        in_.take(in_.u32(), field.output);
        return blob_reference();
      case JobOp::done_run:
        in_.u64(field.start);
        in_.u64(field.end);
        in_.u64(field.lease);
        in_.u32(field.system);
        return;
      case JobOp::fail:
      case JobOp::fails:
        in_.u64(field.item);
        in_.u32(field.tries);
        if (kind == JobOp::fail) string(field.reason);
        return;
      case JobOp::dupes: in_.u64(field.duplicates); return;
      case JobOp::finish:
        in_.u64(field.finished_ms);
        in_.u32(field.finish_state);
        return;
      case JobOp::fold: return fold();
      case JobOp::tone:
        in_.u32(field.seq);
        in_.u32(field.tone);
        return;
      default: return;
    }
  }

  void fold() {
    in_.u64(field.end);
    const std::uint32_t members = list(field.tally, [this] {
      in_.u32(field.system);
      in_.u64(field.items_done);
    });
    in_.require(members <= kMostSystems, "a FOLD in it lists more than 8 members");
  }

  Parser& in_;
  Job& job_;
};

void require_end(Parser& in) {
  in.require(in.remaining() == 0 || !in.has(1), "bytes are left over behind its fields");
}

}  // namespace

Job parse_job(Parser& in, Type type) {
  Job job{.type = type};
  in.u32(field.length);
  JobParser(in, job).parse();
  require_end(in);
  return job;
}

Blob parse_blob(Parser& in, Type type) {
  in.u32(field.length);
  Blob blob{.type = type, .hash = in.take(kHashLength, field.sha256).captured};
  if (type == Type::blob_ack || type == Type::blob)
    blob.ok = in.boolean(type == Type::blob ? field.found : field.ok);
  if (type != Type::blob && (type != Type::blob_ack || in.version() >= kFirstWithJobInBlobAck)) {
    const std::size_t start = in.offset();
    blob.job = in.u64();
    if (in.tree() != nullptr && in.ok()) in.derived_text(field.job, start, job_text(blob.job));
  }
  std::size_t length = type == Type::blob && blob.ok ? in.remaining() : 0;
  if (type == Type::blob_put) length = in.u32(field.blob_length);
  in.end_of_headers();
  in.require(length == in.remaining() && length <= kLongestBlob, "its blob's length is wrong");
  blob.data = in.take(length, field.data);
  return blob;
}

}  // namespace fabscope::mesh
