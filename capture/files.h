#pragma once

#include <memory>
#include <string>
#include <vector>

#include "capture/source.h"

namespace fabscope::capture {

struct FileList {
  std::vector<std::string> paths;    ///< by PacketId::file()
  std::vector<std::string> skipped;  ///< why each file of a folder that is no capture was left out
};

/// Replaces each folder by the captures in it, in order of name.
Result<FileList> list_files(const std::vector<std::string>& arguments);

/// The files' frames, merged by time. "-" is standard input; `filter` is a BPF expression or empty.
/// `skews`, if given, are taken off the stamps of two or more files.
Result<std::unique_ptr<Source>> open_files(const std::vector<std::string>& paths,
                                           const std::string& filter = {},
                                           const std::vector<Skew>& skews = {});

}  // namespace fabscope::capture
