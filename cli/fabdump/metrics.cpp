#include "cli/fabdump/metrics.h"

#include <charconv>
#include <condition_variable>

#include <arpa/inet.h>
#include <prometheus/exposer.h>

#include "cli/fabdump/metric_families.h"

namespace fabscope::cli {
namespace {

/// Hands families from the analysis thread to the server's.
class Handover final : public prometheus::Collectable {
 public:
  std::vector<prometheus::MetricFamily> Collect() const override {
    // Then the last answer is given again, and its timestamp shows its age.
    constexpr Duration kPatience = 3s;
    std::unique_lock lock(mutex_);
    wanted_ = true;
    published_.wait_for(lock, kPatience, [this] { return !wanted_ || closed_; });
    return families_;
  }

  bool wanted() const {
    const std::lock_guard lock(mutex_);
    return wanted_;
  }
  void publish(std::vector<prometheus::MetricFamily> families) {
    const std::lock_guard lock(mutex_);
    families_.swap(families);
    wanted_ = false;
    published_.notify_all();
  }
  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    published_.notify_all();
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable published_;
  mutable bool wanted_ = false;
  bool closed_ = false;
  std::vector<prometheus::MetricFamily> families_;
};

class MetricsServer final : public Metrics {
 public:
  explicit MetricsServer(const MetricsOptions& options)
      : address_(options.address),
        families_(options.label_sets),
        exposer_(fmt::format("{}:{}", options.address, options.port)) {
    exposer_.RegisterCollectable(handover_);
  }
  ~MetricsServer() override { handover_->close(); }

  std::string url() const override {
    return fmt::format("http://{}:{}/metrics", address_, exposer_.GetListeningPorts().at(0));
  }
  void count(const FindingEvent& event) override { families_.count(event); }
  bool wanted() const override { return handover_->wanted(); }
  void publish(const Summary& summary, const capture::Recorder* recorder) override {
    handover_->publish(families_.build(summary, recorder));
  }

 private:
  std::string address_;
  MetricFamilies families_;
  std::shared_ptr<Handover> handover_ = std::make_shared<Handover>();
  prometheus::Exposer exposer_;
};

}  // namespace

Result<> MetricsOptions::listen_on(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos) address = text.substr(0, colon);
  const std::string_view digits = text.substr(colon + 1);
  const auto parsed = std::from_chars(digits.begin(), digits.end(), port);

  // Debian builds civetweb, the server inside prometheus-cpp, without IPv6.
  in_addr ignored{};
  const bool numeric = inet_pton(AF_INET, address.c_str(), &ignored) == 1;
  if (numeric && parsed.ec == std::errc() && parsed.ptr == digits.end()) return {};
  return failure("--metrics: '{}' is no port or IPv4 address with one; write 9477 or 0.0.0.0:9477", text);
}

Result<std::unique_ptr<Metrics>> Metrics::serve(const MetricsOptions& options) {
  try {
    return std::make_unique<MetricsServer>(options);
  } catch (const std::runtime_error&) {  // its text does not say which it was
    return failure("cannot serve metrics on {}:{}; choose an address of this host and a free port above 1023",
                   options.address, options.port);
  }
}

}  // namespace fabscope::cli
