#pragma once

#include <memory>
#include <string>
#include <vector>

#include "capture/source.h"
#include "dissectors/core/model/alignment.h"

namespace fabscope::capture {

struct FileList {
  std::vector<std::string> paths;    ///< by PacketId::file()
  std::vector<std::string> skipped;  ///< why each file of a folder that is no capture was left out
};

/// Replaces each folder by the captures in it, in order of name.
Result<FileList> list_files(const std::vector<std::string>& arguments);

struct ReadOptions {
  std::string filter = {};  ///< a BPF expression, or empty
  /// Every file stays open from the start, for a caller that is about to give up the right to open them.
  bool keep_open = false;
};

/// The files' frames, merged by time. "-" is standard input. `skews`, if given, are taken off the stamps of
/// two or more files.
Result<std::unique_ptr<Source>> open_files(const std::vector<std::string>& paths,
                                           const ReadOptions& options = {},
                                           const std::vector<Skew>& skews = {});

}  // namespace fabscope::capture
