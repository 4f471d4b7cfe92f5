#include "capture/in_place_file.h"

namespace fabscope::capture {

std::string damage_text(std::string_view file, std::uint64_t record, std::string_view reason) {
  return fmt::format("{} is damaged at packet {}: {}; copy it again, in binary mode", file, record, reason);
}

Batch InPlaceFile::next() {
  while (!ended_) {
    const Result<Parsed> parsed = parse();
    if (parsed && parsed->frames > 0) return {Step::frames, std::span(frames_).first(parsed->frames)};
    const bool inside_record = !file_->unread().empty();  // known even if the file has shrunk since
    const Result<bool> filled = parsed ? file_->fill(parsed->needed) : false;
    if (filled && *filled) continue;

    ended_ = true;
    if (!parsed) return fail(damage_text(file_->path(), records_ + 1, parsed.error()));
    if (!filled) return fail(fmt::format("cannot read {}: {}", file_->path(), filled.error()));
    if (inside_record || !file_->unread().empty())
      return {.step = Step::truncated, .cut_record = {index_, records_ + 1}};
  }
  return {};
}

}  // namespace fabscope::capture
