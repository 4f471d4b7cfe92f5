#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/json_writer.h"
#include "dissectors/core/model/flow.h"
#include "dissectors/core/model/frame.h"

namespace fabscope::cli {

/// What the JSON of lines and of the summary have in common.
class JsonOutput : public JsonWriter {
 public:
  /// `files` is by PacketId::file(), and must outlive this.
  JsonOutput(Text& out, const std::vector<std::string>& files, bool nanoseconds)
      : JsonWriter(out), files_(files), nanoseconds_(nanoseconds) {}

  /// Without --nano it has the digits of a double, which most parsers read it into.
  void time(std::string_view key, std::optional<Time> stamp) {
    name(key);
    if (!stamp) return null();
    nanoseconds_ ? value(stamp->time_since_epoch()) : value(to_seconds(*stamp));
  }
  /// Null for a live capture.
  void file_of(PacketId packet) {
    name("file");
    packet.file() < files_.size() ? value(files_[packet.file()]) : null();
  }
  /// Each is null if there is no such party.
  void parties(const Party& src, const Party& dst) {
    party("src", src);
    party("dst", dst);
  }

 private:
  void party(std::string_view key, const Party& party) {
    name(key);
    party.name.empty() ? null() : value(party.name);
  }

  const std::vector<std::string>& files_;
  bool nanoseconds_;
};

}  // namespace fabscope::cli
