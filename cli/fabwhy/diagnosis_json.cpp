#include "cli/fabwhy/diagnosis_json.h"

#include <array>

#include "cli/common/json_writer.h"

namespace fabscope::cli {
namespace {

constexpr int kWhySchema = 1;
constexpr std::size_t kMaxListedRanks = 1 << 17;

std::optional<std::string_view> or_null(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional<std::string_view>(text);
}

std::optional<std::string_view> or_null(std::optional<Severity> severity) {
  return severity ? std::optional(severity_name(*severity)) : std::nullopt;
}

void write_members(JsonWriter& json, const hosts::Culprit& culprit) {
  json.member("address", or_null(culprit.address)).member("host", or_null(culprit.host));
  json.member("rank", culprit.rank).member("pid", culprit.pid).member("cause", culprit.cause);
  json.member("severity", severity_name(culprit.severity)).member("since", culprit.since);
  json.member("evidence", culprit.evidence).member("job", or_null(culprit.job));
}

void write_members(JsonWriter& json, const hosts::Group& group) {
  constexpr std::array kActivities{"stopped", "outside_library", "waiting", "advancing", "unknown"};
  json.member("call", or_null(group.call)).member("ranks", group.ranks);
  json.member("state", kActivities.at(static_cast<std::size_t>(group.activity)));
  json.member("callers", group.callers).member("hosts", group.hosts).member("job", group.job);
}

void write_members(JsonWriter& json, const hosts::OpenWait& wait) {
  json.member("waiter", wait.waiter)
      .member("holder", or_null(wait.holder))
      .member("reason", wait.reason)
      .member("since", wait.since);
}

void write_members(JsonWriter& json, const hosts::Gap& gap) {
  json.member("reason", gap.reason).member("detail", gap.detail);
}

void write_members(JsonWriter& json, const hosts::JobVerdict& job) {
  json.member("job", or_null(job.job)).member("size", job.size).member("hosts", job.hosts);
  json.member("severity", or_null(job.severity))
      .member("verdict", job.verdict)
      .member("advice", or_null(job.advice));
}

void write_members(JsonWriter& json, const hosts::MissingRanks& missing) {
  std::vector<std::uint32_t> ranks;
  for (const hosts::RankRange range : missing.ranks) {
    for (std::uint32_t rank = range.first; rank <= range.last && ranks.size() < kMaxListedRanks; ++rank)
      ranks.push_back(rank);
  }
  json.member("ranks", ranks).member("count", hosts::count_of(missing.ranks)).member("job", missing.job);
}

void write_members(JsonWriter& json, const hosts::MissingHost& missing) {
  json.member("host", missing.host).member("reason", missing.reason);
}

template <typename... Items>
void write_objects(JsonWriter& json, std::string_view key, const std::vector<Items>&... lists) {
  const auto write_each = [&](const auto& list) {
    for (const auto& item : list) {
      json.begin_object();
      write_members(json, item);
      json.end_object();
    }
  };
  json.name(key).begin_list();
  (write_each(lists), ...);
  json.end_list();
}

}  // namespace

void write_diagnosis_json(const hosts::Diagnosis& diagnosis, Text& out) {
  JsonWriter json(out);
  json.begin_object();
  json.member("schema", kWhySchema)
      .member("verdict", diagnosis.verdict)
      .member("advice", or_null(diagnosis.advice));
  json.member("severity", or_null(diagnosis.severity)).member("reports", diagnosis.reports);
  write_objects(json, "culprits", diagnosis.culprits);
  write_objects(json, "groups", diagnosis.groups);
  write_objects(json, "waits", diagnosis.waits);
  write_objects(json, "missing", diagnosis.missing_ranks, diagnosis.missing_hosts);
  write_objects(json, "unseen", diagnosis.unseen);
  write_objects(json, "jobs", diagnosis.jobs);
  json.member("notes", diagnosis.notes);
  json.end_object();
  json.end_line();
}

}  // namespace fabscope::cli
