#pragma once

#include "cli/common/output.h"
#include "dissectors/core/report/hosts/diagnosis.h"

namespace fabscope::cli {

/// Unless `in_full`, each list is cut so that the whole fits a screen.
void write_diagnosis(const hosts::Diagnosis& diagnosis, const Screen& screen, bool in_full, Text& out);

}  // namespace fabscope::cli
