#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/core/model/finding.h"

namespace fabscope::lnet {

struct Limits : Catalog<Limit> {
  const Limit& requests =
      add({"unanswered LNet PUTs and GETs, in each direction", 4096, "the oldest are forgotten"});
};
extern const Limits limit;

}  // namespace fabscope::lnet
