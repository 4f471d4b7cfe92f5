#pragma once

#include <utility>

#include "dissectors/core/model/cursor.h"
#include "dissectors/mesh/decode.h"

namespace fabscope::mesh {

/// [a-z0-9-]{1,15}
bool is_name(std::string_view text);

/// A Cursor over one frame, with the link's value types and the first defect found.
class Parser : public Cursor {
 public:
  enum class Effect : std::uint8_t { drops_frame, closes_link };

  Parser(Payload frame, Layout layout, FieldTree* tree, Decoded& result)
      : Cursor(frame, ByteOrder::little, tree), version_(layout.version), result_(result) {}

  std::uint32_t version() const { return version_; }

  void require(bool holds, const char* defect, Effect effect = Effect::drops_frame) {
    if (!holds && ok()) [[unlikely]] {
      reject(defect, effect);
    }
  }
  void reject(const char* defect, Effect effect = Effect::drops_frame) {
    if (result_.defect != nullptr) return;
    result_.defect = defect;
    result_.closes_link = effect == Effect::closes_link;
  }
  bool rejected() const { return result_.defect != nullptr; }
  /// What follows is text or payload, which is of use even if cut.
  void end_of_headers() {
    if (!std::exchange(headers_ended_, true)) result_.headers_cut = !ok();
  }

  bool boolean(const Field& field) { return u32(field) != 0; }
  std::string_view name(const Field& field, Effect effect) {
    const std::string_view text = padded_text(kNameLength, field);
    require(is_name(text), "a name is not 1 to 15 of a-z, 0-9 and '-'", effect);
    return text;
  }
  DocumentId document(const Field& term, const Field& version) { return {u64(term), u64(version)}; }

 private:
  std::uint32_t version_;
  bool headers_ended_ = false;
  Decoded& result_;
};

// decode_job.cpp
Job parse_job(Parser& in, Type type);
Blob parse_blob(Parser& in, Type type);

}  // namespace fabscope::mesh
