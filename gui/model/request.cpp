#include "gui/model/request.h"

#include <filesystem>

namespace fabscope::gui {

bool Request::is_stream() const {
  std::error_code unknown;
  return live || (files.size() == 1 && (files[0] == "-" || std::filesystem::is_fifo(files[0], unknown)));
}

std::string Request::title() const {
  if (live) return live->interface;
  if (files.empty()) return {};
  if (files[0] == "-") return "standard input";
  std::filesystem::path first = files[0];
  if (!first.has_filename()) first = first.parent_path();
  const std::string name = escaped(first.filename().string());
  return files.size() == 1 ? name : fmt::format("{} and {} more", name, files.size() - 1);
}

}  // namespace fabscope::gui
