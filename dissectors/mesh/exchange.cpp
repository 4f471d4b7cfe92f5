#include "dissectors/mesh/exchange.h"

#include "dissectors/core/model/cursor.h"

namespace fabscope::mesh {
namespace {

using Found = std::optional<Exchange>;

Exchange request(Exchange::Key key, std::optional<Duration> deadline = {}, std::string_view about = {}) {
  return {key, false, false, deadline, about};
}
Exchange reply(Exchange::Key key, bool at_once = false) { return {key, true, at_once}; }

struct Classifier {
  Duration dead;

  template <typename Other>
  Found operator()(const Other&) const {
    return std::nullopt;
  }

  Found operator()(const VoteRequest& vote) const { return request({Type::vote_req, vote.pre, 0}, dead); }
  Found operator()(const Vote& vote) const { return reply({Type::vote_req, vote.pre, 0}, true); }
  Found operator()(const State& state) const {
    return request({Type::state, state.document.term, state.document.version}, dead);
  }
  Found operator()(const StateAck& ack) const {
    return reply({Type::state, ack.document.term, ack.document.version}, true);
  }
  Found operator()(const Ctl& ctl) const { return request({Type::ctl, ctl.id, 0}, 70s, ctl.line); }
  Found operator()(const CtlReply& ctl) const { return reply({Type::ctl, ctl.id, 0}); }
  Found operator()(const ImageRequest& image) const {
    return request({Type::image_req, image.id, 0}, 30s, image.program);
  }
  Found operator()(const Image& image) const { return reply({Type::image_req, image.id, 0}); }
  Found operator()(const ViewRequest& view) const {
    return request({Type::view_req, view.id, 0}, 30s, view.program);
  }
  Found operator()(const View& view) const {
    if (view.ok && view.offset + view.data.length < view.total) return std::nullopt;
    return reply({Type::view_req, view.id, 0});
  }
  Found operator()(const Placement& place) const {
    if (place.op == PlaceOp::pause || place.op == PlaceOp::set)
      return request(placement_key(place), 5s, place.program);
    if (place.op == PlaceOp::paused || place.op == PlaceOp::done) return reply(placement_key(place));
    return std::nullopt;
  }
  Found operator()(const Job& job) const {
    switch (job.type) {
      case Type::job_pull: return request({Type::job_pull, job.lid, 0});
      case Type::job_have:
        return JobHaveKind{job.kind} == JobHaveKind::end ? Found(reply({Type::job_pull, job.lid, 0}, true))
                                                         : std::nullopt;
      case Type::job_state:
        if (JobStateKind{job.kind} == JobStateKind::part || JobStateKind{job.kind} >= JobStateKind::commit)
          return std::nullopt;
        return request({Type::job_state, job.lid, job.entry});
      case Type::job_ack: return reply({Type::job_state, job.lid, job.entry}, true);
      case Type::lease: return request({Type::lease, job.lease, 0}, {}, job.program);
      case Type::result: return reply({Type::lease, job.lease, 0});
      default: return std::nullopt;
    }
  }
  Found operator()(const Blob& blob) const {
    const std::uint64_t hash = Cursor(Payload::whole(blob.hash), ByteOrder::big).u64();
    if (blob.type == Type::blob_put || blob.type == Type::blob_get) return request({blob.type, hash, 0});
    return reply({blob.type == Type::blob_ack ? Type::blob_put : Type::blob_get, hash, 0});
  }
};

}  // namespace

Found exchange_of(const Decoded& frame, Duration dead) { return std::visit(Classifier{dead}, frame.body); }

Exchange::Key placement_key(const Placement& place) {
  return {Type::place, place.id, std::hash<std::string_view>()(place.program)};
}

}  // namespace fabscope::mesh
