#include "dissectors/core/model/settings.h"

#include <algorithm>

#include "dissectors/core/base/parse_number.h"

namespace fabscope {

std::string Setting::text(std::uint32_t value) const {
  return choices.empty() ? std::to_string(value) : std::string(name_of(choices, value));
}

std::uint32_t Settings::get(const Setting& setting) const {
  for (const auto& [which, value] : changed_) {
    if (which == &setting) return value;
  }
  return setting.initial;
}

void Settings::set(const Setting& setting, std::uint32_t value) {
  std::erase_if(changed_, [&](const auto& entry) { return entry.first == &setting; });
  changed_.emplace_back(&setting,
                        setting.choices.empty() ? std::clamp(value, setting.least, setting.most) : value);
}

Result<> Settings::parse(const Setting& setting, std::string_view text) {
  if (!setting.choices.empty()) {
    std::string names;
    for (const ValueName& choice : setting.choices) {
      if (choice.name == text) {
        set(setting, choice.value);
        return {};
      }
      names += fmt::format("{}{}", names.empty() ? "" : ", ", choice.name);
    }
    return failure("{} takes one of {}, not '{}'", setting.key, names, text);
  }
  const auto value = parse_number<std::uint32_t>(text);
  if (!value || *value < setting.least || *value > setting.most) {
    return failure("{} takes a whole number from {} to {}, not '{}'", setting.key, setting.least,
                   setting.most, text);
  }
  set(setting, *value);
  return {};
}

}  // namespace fabscope
