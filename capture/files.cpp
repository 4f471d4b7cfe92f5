#include "capture/files.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <queue>

#include "capture/filter.h"
#include "capture/pcap_file.h"
#include "capture/wiretap_file.h"

namespace fabscope::capture {
namespace {

namespace fs = std::filesystem;

Result<std::unique_ptr<Source>> open_file(const std::string& path, std::size_t index) {
  if (auto classic = path == "-" ? nullptr : open_pcap_file(path, index)) return classic;
  return open_wiretap_file(path, index);
}

/// A file is open only from its first frame's turn to its last, so a week of rotated files needs few handles.
class Merged final : public Source {
 public:
  Result<> add(const std::string& path, const Skew& skew) {
    const std::size_t index = inputs_.size();
    auto source = open_file(path, index);
    if (!source) return tl::make_unexpected(source.error());
    widen_format((*source)->format());

    Input& input = inputs_.emplace_back();
    input.path = path;
    input.skew = skew;
    input.read(**source);
    queue_.push({input.step == Step::frame ? input.frame.time : Time(), index});
    std::error_code not_regular;
    const auto size = fs::file_size(path, not_regular);
    if (not_regular || path == "-") {
      input.source = std::move(*source);
    } else {
      total_size_ += input.size = static_cast<double>(size);
    }
    return {};
  }

  Step next(Frame& frame) override {
    if (given_) read_ahead(*std::exchange(given_, std::nullopt));
    while (!queue_.empty()) {
      const std::size_t index = queue_.top().second;
      queue_.pop();
      Input& input = inputs_[index];
      if (!input.source) {
        auto source = open_file(input.path, index);
        if (!source) return fail(source.error());
        input.source = std::move(*source);
        input.read(*input.source);
      }
      if (input.step == Step::end) {
        input.source.reset();
        finished_size_ += input.size;
        continue;
      }
      given_ = index;
      frame = input.frame;
      return input.step == Step::failed ? fail(input.source->error()) : input.step;
    }
    return Step::end;
  }

  void stop() override {
    queue_ = {};
    given_.reset();
  }

  std::optional<double> progress() const override {
    if (total_size_ == 0) return std::nullopt;
    double done = finished_size_;
    for (const Input& input : inputs_) {
      if (input.source) done += input.size * input.source->progress().value_or(0);
    }
    return done / total_size_;
  }

  std::optional<Bookmark> bookmark() const override {
    return given_ ? inputs_[*given_].source->bookmark() : std::nullopt;
  }

 private:
  struct Input {
    std::string path;
    double size = 0;
    std::unique_ptr<Source> source;
    Step step = Step::end;
    Frame frame;
    Skew skew;

    void read(Source& from) {
      step = from.next(frame);
      if (step == Step::frame) frame.time = skew.correct(frame.time);
    }
  };
  using Turn = std::pair<Time, std::size_t>;

  void widen_format(const Format& other) {
    if (inputs_.empty()) format_ = other;
    format_.mixed_links |= other.mixed_links || other.link != format_.link;
    format_.nanoseconds |= other.nanoseconds;
    format_.snap_length = std::max(format_.snap_length, other.snap_length);
  }

  void read_ahead(std::size_t index) {
    Input& input = inputs_[index];
    input.read(*input.source);
    queue_.push({input.step == Step::frame ? input.frame.time : Time(), index});
  }

  std::vector<Input> inputs_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> queue_;
  std::optional<std::size_t> given_;
  double total_size_ = 0;
  double finished_size_ = 0;
};

class Filtered final : public Source {
 public:
  Filtered(std::unique_ptr<Source> inner, std::string expression)
      : inner_(std::move(inner)), expression_(std::move(expression)) {
    format_ = inner_->format();
  }

  Step next(Frame& frame) override {
    for (;;) {
      const Step step = inner_->next(frame);
      if (step != Step::frame) return step == Step::failed ? fail(inner_->error()) : step;
      auto filter = filters_.find(frame.link);
      if (filter == filters_.end()) {
        filter = filters_.emplace(frame.link, Filter::compile(expression_, frame.link)).first;
        if (!filter->second) return fail(filter->second.error());
      }
      if (filter->second && filter->second->matches(frame)) return step;
    }
  }
  void stop() override { inner_->stop(); }
  std::optional<double> progress() const override { return inner_->progress(); }

 private:
  std::unique_ptr<Source> inner_;
  std::string expression_;
  std::map<LinkType, Result<Filter>> filters_;
};

Result<std::unique_ptr<Source>> open_merged(const std::vector<std::string>& paths, std::vector<Skew> skews) {
  if (paths.size() == 1) return open_file(paths.front(), 0);
  auto merged = std::make_unique<Merged>();
  skews.resize(paths.size());
  for (std::size_t index = 0; index < paths.size(); ++index) {
    if (auto added = merged->add(paths[index], skews[index]); !added)
      return tl::make_unexpected(added.error());
  }
  return merged;
}

Result<> list_folder(const std::string& folder, FileList& list) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (std::error_code ignored; entry.is_regular_file(ignored)) names.push_back(entry.path());
  }
  if (error) return failure("cannot list {}: {}", folder, error.message());
  std::ranges::sort(names);
  const std::size_t before = list.paths.size();
  for (const std::string& name : names) {
    const auto source = open_file(name, 0);
    if (source) list.paths.push_back(name);
    if (!source) list.skipped.push_back(source.error());
  }
  if (list.paths.size() == before)
    return failure("the folder {} holds no capture file; check the path", folder);
  return {};
}

}  // namespace

Result<FileList> list_files(const std::vector<std::string>& arguments) {
  FileList list;
  for (const std::string& argument : arguments) {
    if (std::error_code ignored; !fs::is_directory(argument, ignored)) {
      list.paths.push_back(argument);
    } else if (auto listed = list_folder(argument, list); !listed) {
      return tl::make_unexpected(listed.error());
    }
  }
  if (list.paths.size() > PacketId::kMaxFiles) {
    return failure("{} files are more than the {} that one run reads; join some with mergecap",
                   list.paths.size(), PacketId::kMaxFiles);
  }
  return list;
}

Result<std::unique_ptr<Source>> open_files(const std::vector<std::string>& paths, const std::string& filter,
                                           const std::vector<Skew>& skews) {
  auto source = open_merged(paths, skews);
  if (!source || filter.empty()) return source;
  if (const Format& format = (*source)->format(); !format.mixed_links) {
    if (auto usable = Filter::compile(filter, format.link); !usable)
      return tl::make_unexpected(usable.error());
  }
  return std::make_unique<Filtered>(std::move(*source), filter);
}

}  // namespace fabscope::capture
