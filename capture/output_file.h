#pragma once

#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <sys/stat.h>

#include "dissectors/core/base/result.h"

namespace fabscope::capture {

/// The files that a program reads, and so must neither write nor delete. They are known by device and inode,
/// so a link or another spelling of the path makes no difference.
class InputFiles {
 public:
  InputFiles() = default;
  /// "-" is standard input.
  explicit InputFiles(const std::vector<std::string>& paths);

  /// Fails if `path` is one of the inputs. "-" is standard output.
  Result<> check_output(const std::string& path) const;
  /// The same for a file that is already open.
  Result<> check_output(const std::string& path, const struct stat& status) const;

 private:
  std::map<std::pair<dev_t, ino_t>, std::string> names_;
};

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using FileHandle = std::unique_ptr<std::FILE, CloseFile>;

/// Creates or empties a file that only its owner may read, unless it is an input, which stays untouched.
/// "-" is standard output. That, a device and a FIFO keep their mode.
Result<FileHandle> create_output(const std::string& path, const InputFiles& inputs);

/// For a file or folder that is needed only later, perhaps hours later. The error names the present user.
Result<> check_writable(const std::string& path);
/// Creates what is missing of the path, for its owner alone, and checks that files can be made there.
Result<> create_output_folder(const std::string& path);

/// "cannot write PATH: REASON", with the reason from errno.
tl::unexpected<std::string> write_failure(const std::string& path);

}  // namespace fabscope::capture
