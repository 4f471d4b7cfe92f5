#pragma once

#include "dissectors/core/base/text.h"
#include "dissectors/core/report/hosts/diagnosis.h"

namespace fabscope::cli {

/// One object on one line.
void write_diagnosis_json(const hosts::Diagnosis& diagnosis, Text& out);

}  // namespace fabscope::cli
